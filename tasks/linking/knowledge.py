"""What a linker chooses from, and the scores that it gives."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textsiege.core.spans import unmarked
from textsiege.core.text import Text, field_of

# Between the golds of one label. Stored labels with a bare "|" were scored as one id, and stay so.
OR = " | "


def golds_in(label: str) -> list[str]:
    """The answers that are right. A composite mention has several."""
    return label.split(OR)


@dataclass(frozen=True)
class Knowledge:
    """A knowledge base, or a dictionary of acronyms. Its entries and their names are sorted."""

    key: str
    of_acronyms: bool
    entries: dict[str, list[str]] = field(compare=False)  # names by id, or long forms by acronym
    vectors: dict[str, list[float]] = field(default_factory=dict, compare=False)  # by id

    @cached_property
    def owners(self) -> dict[str, set[str]]:
        """The ids that have each name, in lower case."""
        owners: dict[str, set[str]] = {}
        for entry, names in self.entries.items():
            for name in names:
                owners.setdefault(name.lower(), set()).add(entry)
        return owners

    def long_forms(self, text: Text) -> list[str]:
        """The candidates for the marked acronym."""
        sentence, [(start, stop), *_] = unmarked(field_of(text, 0))
        return self.entries.get(sentence[start:stop], [])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "owners"}


class Query(NamedTuple):
    """A mention, as a linker is given it. The second text of a pair has the other two."""

    mention: str
    context: str
    neighbours: list[str]  # the document's nearest other mentions, one to a line

    @classmethod
    def of(cls, text: Text) -> "Query":
        context, *neighbours = ("" if isinstance(text, str) else text[1]).split("\n")
        return cls(field_of(text, 0), context, neighbours)


@dataclass(frozen=True, eq=False)
class Ranked:
    """What a linker gives for a mention, in place of a row of logits."""

    candidates: tuple[str, ...]
    logits: np.ndarray
    is_whole_list: bool = True  # and not just a function's one answer
