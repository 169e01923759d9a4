"""Attacks on a linker: typos in a mention, or edits to the context of an acronym."""

import re
from dataclasses import replace

from rapidfuzz.distance import OSA

from textsiege.attackers.base import Target
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.method import AttackMethod
from textsiege.attackers.methods.non_adaptive import Transfer
from textsiege.attackers.methods.suite import Standard
from textsiege.attackers.search import SearchAttack
from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.linking.knowledge import Knowledge
from textsiege.tasks.linking.task import Linking, is_editable


class LinkingAttacks(TaskAttacks[Linking]):
    @property
    def marked_spans(self) -> int:
        return 1  # an acronym. A mention has no marker

    @property
    def data_key(self) -> str | None:
        return self.task.knowledge.key if self.task.knowledge else None

    def restrict_to_scope(self, attack: AttackMethod, scope: str | None = None) -> AttackMethod:
        """The data decides the scope, so the attack is unchanged until that is read."""
        if self.task.knowledge is None or isinstance(attack, Transfer):
            return attack
        of_mentions = not self.task.knowledge.of_acronyms
        if isinstance(attack, Standard):
            stages = tuple(
                (name, self.restrict_to_scope(stage))
                for name, stage in attack.stages
                if not of_mentions or stage.edit_level == "character"
            )
            attack = replace(attack, stages=stages)
        elif of_mentions and attack.edit_kinds and attack.edit_level == "word":
            raise ValueError(
                'another word would name another thing. Use "typos", "charmer" or "deepwordbug"'
            )
        elif of_mentions and isinstance(attack, SearchAttack):
            attack = replace(attack, similarities=(), max_word_share=None)
        return replace(attack, scope="mention" if of_mentions else "acronym")

    def constraint(self, target: Target, scope: str | None) -> EditConstraint:
        if scope is None:
            return EditConstraint(target)
        knowledge = self.task.knowledge or Knowledge("", False, {})
        return {"mention": Mention, "acronym": Acronym}[scope](target, knowledge)


class _LinkingConstraint(EditConstraint):
    def __init__(self, target: Target, knowledge: Knowledge) -> None:
        super().__init__(target)
        self.knowledge = knowledge


class Mention(_LinkingConstraint):
    """At most one typo in each word, since a synonym would be another disease."""

    def scope_violation(self, edited: str) -> str | None:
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

    def scope_spans(self, edited: str) -> list[tuple[int, int]]:
        words = set(filter(is_editable, self.text.split(" ")))
        return [match.span() for match in re.finditer("[^ ]+", edited) if match[0] in words]


class Acronym(_LinkingConstraint):
    """Any edit of the context that does not change the answer. The acronym is a protected span."""

    def scope_violation(self, edited: str) -> str | None:
        before, after = self.text.lower(), edited.lower()
        others = (
            form
            for form in self.knowledge.long_forms(self.target.text)
            if not self.target.is_right(form)
        )
        if any(form.lower() in after and form.lower() not in before for form in others):
            return "it spells out another candidate"
        return None
