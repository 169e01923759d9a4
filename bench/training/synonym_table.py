"""A defender's synonyms: a file's rows, or the attacks' own candidates."""

import json
import random
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from textsiege.bench.config.schema import Config
from textsiege.bench.data.word_lists import read_neighbours
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import REVISIONS
from textsiege.bench.training.maker import Exposure, Maker, Summary, Workplace, identity
from textsiege.bench.training.model import timed_examples
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.defenders.model.synonyms import SYNONYMS_FILE
from textsiege.defenders.needs import SynonymTable
from textsiege.victims.transformer.tokens import whole_words

COMPARED_WORDS = 300
ATTACK_CANDIDATES = 50
MIN_SHARED = 0.25  # of a file's pairs, for it to count as the attacks' table

Table = dict[str, list[str]]


class SynonymTableMaker(Maker[SynonymTable]):
    noun = "synonyms"
    verb = "List"
    runs_here = True

    def read_files(
        self, config: Config, backbone: str, warn: Callable[[str], None]
    ) -> Table | None:
        return read_neighbours(Path(self.wanted.file), warn) if self.wanted.file else None

    def further_inputs(self, inputs: Inputs) -> Any:
        if self.wanted.file:
            return inputs.need_files[self.wanted]
        lists = [inputs.resource_keys.get(role) for role in ("neighbours", "stopwords", "lexicons")]
        return (
            REVISIONS["attacks"],
            inputs.config.resources.set,
            lists,
            inputs.dataset.keys["train"],
        )

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        return stable_hash(identity(self.wanted, inputs.backbone_key), self.further_inputs(inputs))

    def build(self, work: Workplace) -> Summary:
        vocabulary = whole_words(work.inputs.untrained().tokenizer)
        self._write(work.folder, [*vocabulary, *_words(work.inputs.dataset.train)], work.inputs)
        return {}

    def exposure(self, inputs: Inputs) -> Exposure:
        if not self.wanted.file:
            return Exposure("uses the attacks' own synonym table", synonyms=True)
        share = self._share_among_candidates(inputs)
        note = f"about {share:.0%} of its synonyms are also the attacks' candidates"
        return Exposure(note, synonyms=share >= MIN_SHARED)

    def stand_in(self, folder: Path, inputs: Inputs) -> None:
        self._write(folder, _words(timed_examples(inputs)), inputs)

    def _write(self, folder: Path, words: Iterable[str], inputs: Inputs) -> None:
        (folder / SYNONYMS_FILE).write_text(json.dumps(self.table(words, inputs)), "utf-8")

    def table(self, words: Iterable[str], inputs: Inputs) -> Table:
        """The rows of the user's file, or else the neighbours of `words`."""
        count = self.wanted.count
        resources = inputs.resources
        if self.wanted.file:
            rows = inputs.need_files[self.wanted].items()
            table = {word: [other.lower() for other in others] for word, others in rows}
        else:
            swapped = set(resources.own_neighbours or words) - resources.stopwords("textfooler")
            table = {word: resources.neighbours(word, count) for word in sorted(swapped)}
        return {word: others[:count] for word, others in table.items() if others}

    def _share_among_candidates(self, inputs: Inputs) -> float:
        rows = sorted(row for row in inputs.need_files[self.wanted].items() if row[1])
        shared = []
        for word, others in random.Random(0).sample(rows, min(len(rows), COMPARED_WORDS)):
            candidates = inputs.resources.neighbours(word, ATTACK_CANDIDATES)
            shared += [other.lower() in candidates for other in others[: self.wanted.count]]
        return sum(shared) / max(1, len(shared))


def _words(examples: Iterable[Example]) -> set[str]:
    texts = (
        example.text if isinstance(example.text, str) else " ".join(example.text)
        for example in examples
    )
    return {word for text in texts for word in re.findall(r"[^\W\d_]+", text.lower())}
