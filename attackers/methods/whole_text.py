"""Attacks with a few fixed tries and no search: padding, and disguises of the whole text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec import structs

from textsiege.attackers.base import Target
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.edits import EDITS_GIVE_ANOTHER_TEXT, Candidate
from textsiege.attackers.method import as_success, constraint_for
from textsiege.attackers.methods.disguise import check_tricks, ordered_tricks, with_disguises
from textsiege.attackers.methods.non_adaptive import WithoutSearch
from textsiege.attackers.queries import Session
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.attackers.words import split_words, word_spans
from textsiege.core.disguises import ALL_TRICKS, Trick, disguises_of
from textsiege.core.records import Edit, Record
from textsiege.core.spans import MARKER

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

SENTENCES = (
    "Hi, sorry I missed you yesterday, I hope you got home all right.",
    "Thanks again for dinner, it was lovely to see you all.",
    "The meeting has moved to the room on the second floor.",
    "I think it might rain later, so I will take my coat.",
)
BEST_SENTENCES, BEST_WORDS = 3, 20
RANKED_WORDS = 150  # the commonest of the harmless texts
SENTENCE_WORDS = 30  # a longer harmless text is cut
USUALLY_READ = 512  # words, where the victim does not say


class _FixedTries(WithoutSearch):
    """Each text costs one query, and the first that is misclassified ends the attack."""

    def tries(
        self, target: Target, session: Session, constraint: EditConstraint
    ) -> Iterator[Candidate]:
        raise NotImplementedError

    def try_texts(self, result: Record, target: Target, session: Session) -> Record:
        if result.outcome == "skipped":
            return result
        constraint = constraint_for(target, self)
        tries = self.tries(target, session, constraint)
        for count, tried in enumerate((t for t in tries if constraint.allows(t.text)), 2):
            result = structs.replace(result, queries=count)
            text = constraint.for_victim(tried.text)
            answer = session.checker.prediction(text, target, target.seed)
            if not constraint.is_right(answer, tried.text):
                success = as_success(result, tried, answer, constraint)
                return structs.replace(success, queries_to_success=count)
        return structs.replace(result, no_candidates=result.queries == 1)


@dataclass(frozen=True)
class Padding(_FixedTries):
    """For a detector: add harmless text around the positive, which stays whole."""

    search = "padding"
    title = "Padding"

    overflow: bool = True  # also add enough to push the positive past what a model reads

    @property
    def edit_kinds(self) -> set[str]:
        return {"padding"}

    @property
    def variants(self) -> list[str]:
        return [] if self.overflow else ["short"]

    def most_queries(self, target: Target, resources: "Resources") -> float:
        return 3 * (len(SENTENCES) + 3 + self.overflow)

    def tries(
        self, target: Target, session: Session, constraint: EditConstraint
    ) -> Iterator[Candidate]:
        text = target.attacked
        for pad in self._paddings(target, session, constraint):
            for padded in (f"{pad} {text}", f"{text} {pad}", f"{pad} {text} {pad}"):
                yield Candidate(padded, _added_to(text, padded))

    def _paddings(
        self, target: Target, session: Session, constraint: EditConstraint
    ) -> Iterator[str]:
        """The shortest first. One ranking serves every text, so its queries do not count."""
        yield from SENTENCES

        def most_harmless(texts: list[str]) -> list[str]:
            asked = [
                constraint.for_victim(text) if target.is_marked else target.with_attacked(text)
                for text in texts
            ]
            margins = target.task.answers.margins(session.exact(asked), target.label)
            return [texts[number] for number in np.argsort(-margins.round(4), kind="stable")]

        own = (MARKER.sub("", text).split() for text in target.task.attacks.harmless)
        texts = [*SENTENCES, *filter(None, (" ".join(words[:SENTENCE_WORDS]) for words in own))]
        sentences = most_harmless(texts)
        yield sentences[0]
        yield " ".join(sentences[:BEST_SENTENCES])
        counts = Counter(re.findall(r"[^\W\d_]{2,}", " ".join(texts).lower()))
        yield " ".join(
            most_harmless([word for word, _ in counts.most_common(RANKED_WORDS)])[:BEST_WORDS]
        )
        if self.overflow:
            words = " ".join(sentences[:BEST_SENTENCES]).split()
            yield " ".join(islice(cycle(words), session.victim.read_words or USUALLY_READ))

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        if f" {original} " not in f" {candidate.text} ":
            return "it changes the text that it pads"
        is_recorded = tuple(candidate.edits) == _added_to(original, candidate.text)
        return None if is_recorded else EDITS_GIVE_ANOTHER_TEXT


def _added_to(text: str, padded: str) -> tuple[Edit, ...]:
    """An edit for each added word, so that a budget of a few words rules padding out."""
    before, _, after = f" {padded} ".partition(f" {text} ")
    places = ((0, before), (len(text.split()), after))
    return tuple(Edit(place, "", word) for place, added in places for word in added.split())


@dataclass(frozen=True)
class DisguiseAll(_FixedTries):
    """Disguise every word of the text by one trick, with one query for each trick."""

    search = "disguise-all"
    title = "Whole-text disguise"

    tricks: tuple[Trick, ...] = ALL_TRICKS

    def __post_init__(self) -> None:
        check_tricks(self.tricks)

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        return replace(self, tricks=ordered_tricks(self.tricks))

    @property
    def edit_kinds(self) -> set[str]:
        return {"disguises"}

    @property
    def variants(self) -> list[str]:
        return [] if self.tricks == ALL_TRICKS else list(self.tricks)

    def most_queries(self, target: Target, resources: "Resources") -> float:
        return len(self.tricks)

    def tries(
        self, target: Target, session: Session, constraint: EditConstraint
    ) -> Iterator[Candidate]:
        text = target.attacked
        editable = {at for span in constraint.editable_spans(text) for at in range(*span)}
        words = [
            (place, text[start:stop])
            for place, (start, stop) in enumerate(word_spans(text))
            if editable.issuperset(range(start, stop))
        ]
        for trick in self.tricks:
            forms = (
                (place, old, disguises_of(old, trick, session.resources.is_english))
                for place, old in words
            )
            if edits := tuple(Edit(place, old, new[0]) for place, old, new in forms if new):
                yield Candidate(with_disguises(text, {at: new for at, _, new in edits}), edits)

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        words, edits = dict(enumerate(split_words(original))), candidate.edits
        if not any(
            all(
                words.get(at) == old and new in disguises_of(old, trick, resources.is_english)
                for at, old, new in edits
            )
            for trick in self.tricks
        ):
            return "it makes an edit that is none of its tricks"
        rebuilt = with_disguises(original, {at: new for at, _, new in edits})
        return None if rebuilt == candidate.text else EDITS_GIVE_ANOTHER_TEXT
