"""Candidate generation: from a dictionary of acronyms, or by the trigrams of entries' names."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from textsiege.core.spans import unmarked
from textsiege.core.text import Text, field_of
from textsiege.tasks.linking.knowledge import Knowledge, Query, golds_in

KNOWLEDGE_FILE = "vocab.knowledge.json"
MAX_CANDIDATES = 20
MAX_CACHED = 50_000
DECIMALS = 9  # so that equal cosines tie, however they were summed


class LinkCandidate(NamedTuple):
    answer: str
    name: str  # its best one, which a ranker reads
    cosine: float
    uses: int  # of this mention or acronym for it, in training


class CandidateGenerator:
    def __init__(self, knowledge: Knowledge, uses: Iterable[Sequence[str]]) -> None:
        """`uses` has each training example's mention or acronym, and its gold."""
        self.knowledge = knowledge
        self.uses = Counter((mention, gold) for mention, gold in uses)
        self._cache: dict[str, list[LinkCandidate]] = {}

    @classmethod
    def for_data(cls, knowledge: Knowledge, texts: Sequence[Text], labels: Sequence[str]) -> Self:
        pairs = zip(map(mention_of, texts), labels, strict=True)
        return cls(knowledge, ((each, gold) for each, label in pairs for gold in golds_in(label)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / KNOWLEDGE_FILE).read_bytes())
        return cls(Knowledge(**stored["knowledge"]), stored["uses"])

    def save(self, folder: Path) -> None:
        stored = {"knowledge": self.knowledge.__getstate__(), "uses": sorted(self.uses.elements())}
        (folder / KNOWLEDGE_FILE).write_text(json.dumps(stored), "utf-8")

    def candidates(self, texts: Sequence[Text]) -> list[list[LinkCandidate]]:
        """The likeliest first: by cosine, then by use in training, then by id."""
        mentions = list(map(mention_of, texts))
        if self.knowledge.of_acronyms:
            return [
                [
                    LinkCandidate(form, form, 0.0, self.uses[each, form])
                    for form in self.knowledge.entries.get(each, ())
                ]
                for each in mentions
            ]
        if len(self._cache) > MAX_CACHED:
            self._cache.clear()
        new = sorted(set(mentions) - self._cache.keys())
        if new:
            lists = map(self._best, new, self._index.cosines(new))
            self._cache.update(zip(new, lists, strict=True))
        return [self._cache[mention] for mention in mentions]

    @cached_property
    def answers(self) -> list[str]:
        """Every id, or every long form."""
        entries = self.knowledge.entries
        return sorted(set().union(*entries.values()) if self.knowledge.of_acronyms else entries)

    @cached_property
    def _index(self) -> "_TrigramIndex":
        return _TrigramIndex(self.knowledge)

    def _best(self, mention: str, cosines: np.ndarray) -> list[LinkCandidate]:
        index = self._index
        by_entry = np.maximum.reduceat(cosines, index.starts[:-1]).round(DECIMALS)
        count = min(MAX_CANDIDATES, len(by_entry))
        lowest = np.partition(by_entry, -count)[-count]
        found = []
        for entry in np.flatnonzero((by_entry >= lowest) & (by_entry > 0)):
            own = slice(index.starts[entry], index.starts[entry + 1])
            answer, name = index.ids[entry], index.names[own][cosines[own].round(DECIMALS).argmax()]
            uses = self.uses[mention, answer]
            found.append(LinkCandidate(answer, name, float(by_entry[entry]), uses))
        found.sort(key=lambda each: (-each.cosine, -each.uses, each.answer))
        return found[:MAX_CANDIDATES]


class _TrigramIndex:
    def __init__(self, knowledge: Knowledge) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self.ids = list(knowledge.entries)
        self.names = [name for names in knowledge.entries.values() for name in names]
        self.starts = np.cumsum([0, *map(len, knowledge.entries.values())])
        self._trigrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
        self._by_trigram = self._trigrams.fit_transform(self.names).T.tocsr()

    def cosines(self, mentions: list[str]) -> Iterator[np.ndarray]:
        """One at a time, and straight into a dense row: a sparse product is slower."""
        for weights in self._trigrams.transform(mentions):
            yield self._by_trigram[weights.indices].T @ weights.data


def mention_of(text: Text) -> str:
    """The marked acronym, or else the whole mention."""
    sentence, spans = unmarked(field_of(text, 0))
    return sentence[slice(*spans[0])] if spans else Query.of(text).mention
