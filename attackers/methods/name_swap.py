"""Give each entity or protected span in turn the name that hurts most. The task lists the names."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from textsiege.attackers.base import Target
from textsiege.attackers.edits import (
    EDITS_DO_NOT_FIT,
    EDITS_GIVE_ANOTHER_TEXT,
    Candidate,
    EditSite,
    Substitution,
    candidate_of,
    substitute,
)
from textsiege.attackers.method import constraint_for
from textsiege.attackers.search import Search, SearchAttack
from textsiege.attackers.threats import ResourceSet, Threat

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

PROTECTED_NAMES = "spans"  # its scope, unless a task gives it another
AT_ONCE = 10


@dataclass(frozen=True)
class NameSwap(SearchAttack):
    """Replace each protected span by the worst name that its label has in the same role."""

    search = "names"
    title = "Name swap"
    config_only = ("names",)
    enumerates = True

    names: int = field(default=50, metadata={"min": 1})

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        """Whole names are replaced, so no limit on words or similarity applies."""
        return replace(self, max_candidates=self.names, scope=PROTECTED_NAMES)

    @property
    def edit_kinds(self) -> set[str]:
        return {"names"}

    def most_queries(self, target: Target, resources: "Resources") -> float:
        slots = constraint_for(target, self).name_slots(self.max_candidates or 0)
        return min(sum(len(slot.names) for slot in slots), super().most_queries(target, resources))

    def find(self, search: Search) -> list[Candidate]:
        text, goal, constraint = search.original, search.goal, search.constraint
        kept: tuple[Substitution, ...] = ()
        highest = -np.inf
        for spans, names, word in constraint.name_slots(self.max_candidates or 0):
            sites = [EditSite(*span, names, word) for span in spans]
            trials = [(*kept, *((site, name) for site in sites)) for name in names]
            trials = [each for each in trials if constraint.allows(substitute(text, each))]
            for start in range(0, len(trials), AT_ONCE):
                part = trials[start : start + AT_ONCE]
                margins = goal.margins_of(substitute(text, each) for each in part)
                if len(margins) and margins.max() > highest:
                    kept, highest = part[margins.argmax()], margins.max()
                if highest > 0 and goal.ends_search(substitute(text, kept)):
                    return [candidate_of(text, kept)]
        return search.fallback_candidate(candidate_of(text, kept))

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        if self.scope == PROTECTED_NAMES:
            return super().edit_violation(original, candidate, resources)
        return name_edit_violation(original, candidate)


def name_edit_violation(original: str, candidate: Candidate) -> str | None:
    """Replay edits that each replace the words of one name."""
    words = original.split(" ")
    for position, old, new in candidate.edits:
        span = slice(position, position + len(old.split(" ")))
        if words[span] != old.split(" "):
            return EDITS_DO_NOT_FIT
        words[span] = new.split(" ")
    return None if " ".join(words) == candidate.text else EDITS_GIVE_ANOTHER_TEXT
