"""Attacks on a classifier: the scores that they follow, and the names that they may swap."""

import random
import re
from functools import lru_cache
from itertools import combinations

import numpy as np

from textsiege.attackers.base import Score, Target
from textsiege.attackers.constraint import EditConstraint, NameSlot
from textsiege.attackers.method import AttackMethod
from textsiege.attackers.methods.name_swap import PROTECTED_NAMES
from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.core.lexicon import SHARED, Lexicon, role_of
from textsiege.core.spans import Span, Spans, links_in, marked, occurrences, overlap, stands_alone
from textsiege.core.text import Text, field_of
from textsiege.tasks.classification.task import Classification


class ClassificationAttacks(TaskAttacks[Classification]):
    def constraint(self, target: Target, scope: str | None) -> EditConstraint:
        return SpanSwap(target) if scope == PROTECTED_NAMES else EditConstraint(target)

    def incompatibility(self, attack: AttackMethod) -> str | None:
        lacks_names = "names" in attack.edit_kinds and not self.task.protect
        pads = "padding" in attack.edit_kinds and self.task.answers.positive_class is None
        return super().incompatibility(attack) if lacks_names or pads else None

    def class_scores(
        self, logits: np.ndarray, label: int, score: Score
    ) -> tuple[np.ndarray, list[float]]:
        if score == "margin":
            return logits, self.task.answers.margins(list(logits), label).tolist()
        if score == "log-odds":
            rows = np.asarray(logits, dtype=float)
            wrong = np.logaddexp.reduce(np.delete(rows, label, axis=1), axis=1)
            return logits, (wrong - rows[:, label]).tolist()
        import torch  # for TextAttack's own rounding

        # In float32, 1 - p is 0 from a logit margin of about 17, and the search stalls.
        probabilities = torch.from_numpy(logits).double().softmax(dim=-1).numpy()
        return probabilities, (1 - probabilities[:, label]).tolist()


class SpanSwap(EditConstraint):
    """The name swap's scope: the protected columns' names may be replaced, and nothing else.

    Every repeat of a name changes with it. A name that overlaps another span stays.
    """

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        text = self.text
        self._lexicon = target.task.lexicon or Lexicon()
        self._own = target.spans[: len(target.task.protect or ())]
        self._slots: dict[int, list[Span]] = {}  # by role, with its own span first
        taken = list(self._own)
        for role, span in enumerate(self._own):
            name = text[slice(*span)]
            others = [each for each in target.spans if text[slice(*each)].lower() != name.lower()]
            if not any(
                overlap(span, each) for each in [*others, *self._own[:role], *self._own[role + 1 :]]
            ):
                repeats = [
                    each
                    for each in occurrences(name, text)
                    if stands_alone(each, text)
                    and not any(overlap(each, n) for n in taken + others)
                ]
                self._slots[role] = [span, *repeats]
                taken += repeats
        self._swaps = lru_cache(maxsize=256)(self._swaps_in)

    def name_slots(self, count: int) -> list[NameSlot]:
        return [
            NameSlot(spans, self._names_for(role)[:count]) for role, spans in self._slots.items()
        ]

    def violation(self, edited: str) -> str | None:
        if (swaps := self._swaps(edited)) is None:
            return "it is not plainly a swap of the protected names"
        if self._lexicon.key and any(
            name not in self._listed(role) for role, name in swaps.items()
        ):
            return "it has a name that is not listed for its label and role"
        return None

    def spans(self, edited: str) -> Spans:
        swaps = self._swaps(edited) or {}
        growths = [
            (span[1], len(name) - (span[1] - span[0]))
            for role, name in swaps.items()
            for span in self._slots[role]
        ]

        def shifted(place: int) -> int:
            return place + sum(growth for stop, growth in growths if stop <= place)

        return tuple((shifted(start), shifted(stop)) for start, stop in self.target.spans)

    def for_victim(self, edited: str) -> Text:
        target = self.target
        if not target.task.attacks.marked_spans:
            return target.with_attacked(edited)
        links = links_in(field_of(target.text, target.field))
        for role, name in (self._swaps(edited) or {}).items() if target.task.links else ():
            links[role] = self._lexicon.links.get(name)
        return target.with_attacked(marked(edited, self.spans(edited)[: len(links)], links))

    def _listed(self, role: int) -> list[str]:
        key = role_of(self.target.label, role)
        return self._lexicon.names.get(key + SHARED, []) + self._lexicon.names.get(key, [])

    def _names_for(self, role: int) -> list[str]:
        """The same for every model."""
        key = role_of(self.target.label, role)
        rng = random.Random(f"{self.text} {role}")
        groups = (self._lexicon.names.get(each, []) for each in (key + SHARED, key))
        present = {self.text[slice(*span)].lower() for span in self._own}
        return [
            name
            for group in groups
            for name in rng.sample(group, len(group))
            if name.lower() not in present
        ]

    def _swaps_in(self, edited: str) -> dict[int, str] | None:
        """The new name by role, with as few as can be. None unless one reading gives the text."""
        for size in range(len(self._slots) + 1):
            matches = (
                re.fullmatch(self._pattern(roles, repeat), edited, re.DOTALL)
                for roles in combinations(self._slots, size)
                for repeat in (".+", ".+?")
            )
            if readings := {tuple(match.groupdict().items()) for match in matches if match}:
                [reading, *others] = readings
                return None if others else {int(group[1:]): name for group, name in reading}
        return None

    def _pattern(self, roles: tuple[int, ...], repeat: str) -> str:
        parts: list[str] = []
        done = 0
        seen = set()
        slots = sorted((span, role) for role in roles for span in self._slots[role])
        for (start, stop), role in slots:
            parts += (
                re.escape(self.text[done:start]),
                f"(?P=r{role})" if role in seen else f"(?P<r{role}>{repeat})",
            )
            seen.add(role)
            done = stop
        return "".join(parts) + re.escape(self.text[done:])
