"""The fences of an attack on a linker."""

import re

from rapidfuzz.distance import OSA

from textsiege.attackers.base import Target
from textsiege.attackers.fence import Fence
from textsiege.core.knowledge import Knowledge
from textsiege.tasks.linking.task import Linking, is_editable


class _LinkingFence(Fence):
    is_open = False

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        assert isinstance(target.task, Linking)
        self.knowledge = target.task.knowledge or Knowledge("", False, {})
        self.text = target.attacked


class Mention(_LinkingFence):
    """A typo a word, and no more, since a synonym would be another disease."""

    def breach(self, edited: str) -> str | None:
        before, after = self.text.split(" "), edited.split(" ")
        if len(before) != len(after):
            return "it adds or removes a space"
        for old, new in zip(before, after, strict=True):
            if old != new and not is_editable(old):
                return "it edits a number or a short word"
            if OSA.distance(old, new) > 1:
                return "it changes over one character of a word"
        owners = self.knowledge.owners.get(edited.lower(), ())
        return (
            None
            if edited == self.text or all(map(self.target.is_right, owners))
            else "it is another entry's name"
        )

    def open_spans(self, edited: str) -> list[tuple[int, int]]:
        words = set(filter(is_editable, self.text.split(" ")))
        return [match.span() for match in re.finditer("[^ ]+", edited) if match[0] in words]


class Acronym(_LinkingFence):
    """Its protected spans do the rest."""

    def breach(self, edited: str) -> str | None:
        before, after = self.text.lower(), edited.lower()
        others = (
            form
            for form in self.knowledge.long_forms(self.target.text)
            if not self.target.is_right(form)
        )
        if any(form.lower() in after and form.lower() not in before for form in others):
            return "it spells out another candidate"
        return None
