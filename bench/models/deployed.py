"""Language models and servers, as the way to load them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from textsiege.bench.data.dataset import Dataset
from textsiege.bench.models.drift import Drift, DriftCheck, Success, evenly
from textsiege.bench.models.folders import model_files
from textsiege.bench.models.hub import ModelFiles
from textsiege.core.hashing import stable_hash
from textsiege.core.text import without_folders
from textsiege.core.victim import Victim
from textsiege.defenders.model import io
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.deployed import Prompt, ZeroShot
from textsiege.victims.prompted import load_prompted
from textsiege.victims.score_reader import ScoreReader
from textsiege.victims.served.victim import ServedVictim
from textsiege.victims.zero_shot import ZeroShotVictim

RECHECKED = 64  # the most texts that are asked again, on resuming and at the end of a run
ASKED_ALONE = 4  # at the start, to see that a batch's answers come in its order


@dataclass(frozen=True)
class LanguageModel:
    method: Prompt | ZeroShot
    files: ModelFiles
    words: list[str]  # for each class: its answer, or its hypothesis
    reading: str

    @property
    def key(self) -> str:
        if isinstance(self.method, ZeroShot):
            return stable_hash("zero-shot", self.files.key, self.words)
        asked = self.method.template, self.words, self.method.max_length
        return stable_hash("prompt", self.files.key, asked)

    @property
    def title(self) -> str:
        return without_folders(self.files.name)

    @property
    def commits(self) -> dict[str, str]:
        return self.files.commits

    @property
    def weight_bytes(self) -> int:
        files = model_files(self.files.folder, ["*.safetensors"])
        return sum(file.stat().st_size for file in files)

    def load(self, device: str) -> Victim:
        if isinstance(self.method, Prompt):
            return load_prompted(self.files.folder, self.method, device)
        classifier = io.load(self.files.folder, base=self.files.base_folder)
        return ZeroShotVictim(classifier.to(device), self.words)


@dataclass(frozen=True)
class ServedModel:
    """It stays in the process that made it."""

    title: str
    reading: str
    store: AnswerStore
    max_queries: int | None
    reader: ScoreReader | None = None  # None if the server may not be asked, and has never been
    victim: ServedVictim | None = None
    commits: dict[str, str] = field(default_factory=dict)
    weight_bytes = 0

    def load(self, device: str) -> ServedVictim:
        assert self.victim is not None
        return self.victim

    def drift(
        self, dataset: Dataset, successes: Sequence[Success] = (), most: int = RECHECKED
    ) -> Drift:
        """Ask again about stored texts: clean ones, successes, and edits that it withstood."""
        victim = self.load("cpu")
        most = min(most, (self.max_queries or 4 * most) // 4)
        clean = {example.text for example in (*dataset.test, *dataset.validation)}
        stored = list(self.store.spread(16 * most))
        texts = [success.text for success in evenly(successes, most // 4)]
        texts += evenly([text for text in stored if text not in clean], most // 2)
        texts += evenly([text for text in stored if text in clean], max(most // 8, ASKED_ALONE))
        replies = {text: self.store.get(text) for text in texts[:most]}
        check = DriftCheck(dataset.task, victim.uncached)
        earlier = {text: victim.read_if_an_answer(reply) for text, reply in replies.items()}
        return check.drift({t: check.observed(e) for t, e in earlier.items() if e is not None})
