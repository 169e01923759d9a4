"""Language models and servers, as the way to load them."""

from dataclasses import dataclass, field

from textsiege.bench.keys import content_key
from textsiege.core.text import without_folders
from textsiege.core.victim import Victim
from textsiege.defenders.model import io
from textsiege.defenders.victims.deployed import Prompt, ZeroShot
from textsiege.defenders.victims.prompted import load_prompted
from textsiege.defenders.victims.zero_shot import ZeroShotVictim

from .folders import model_files
from .hub import ModelFiles


@dataclass(frozen=True)
class LanguageModel:
    method: Prompt | ZeroShot
    files: ModelFiles
    words: list[str]  # for each class: its answer, or its hypothesis
    reading: str

    @property
    def key(self) -> str:
        if isinstance(self.method, ZeroShot):
            return content_key("zero-shot", self.files.key, self.words)
        asked = self.method.template, self.words, self.method.max_length
        return content_key("prompt", self.files.key, asked)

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

    key: str
    title: str
    reading: str
    max_queries: int | None
    victim: Victim | None  # None if the server may not be asked, and has never been
    commits: dict[str, str] = field(default_factory=dict)
    weight_bytes = 0

    def load(self, device: str) -> Victim:
        assert self.victim is not None
        return self.victim
