"""A text's head and tail, and the knowledge base that labelled ones make."""

from collections.abc import Iterable
from typing import NamedTuple

from textsiege.core.spans import Span, links_in, unmarked
from textsiege.core.text import Text, field_of

Triple = tuple[str, int, str]  # the head's key, the relation, and the tail's key


class Pair(NamedTuple):
    sentence: str
    spans: tuple[Span, ...]
    keys: tuple[str, ...]  # each entity's id, or with no task.links, its name in lower case

    @classmethod
    def of(cls, text: Text) -> "Pair":
        shown = field_of(text, 0)
        sentence, spans = unmarked(shown)
        if not spans:
            raise ValueError("the model reads marked spans. Set task.protect and task.mark")
        linked = zip(links_in(shown), spans, strict=True)
        return cls(
            sentence, spans, tuple(link or sentence[slice(*span)].lower() for link, span in linked)
        )

    @property
    def names(self) -> list[str]:
        return [self.sentence[slice(*span)] for span in self.spans]


def triples_of(texts: Iterable[Text], labels: Iterable[int]) -> list[Triple]:
    pairs = zip(map(Pair.of, texts), labels, strict=True)
    return sorted((pair.keys[0], label, pair.keys[1]) for pair, label in pairs)
