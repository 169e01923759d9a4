"""Linking."""

from typing import Any

from textsiege.attackers.scopes.narrowing import for_linker
from textsiege.attackers.settings import Settings
from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.linking.task import Linking


class LinkingAttacks(TaskAttacks[Linking]):
    def restrict_to_scope(self, attack: Settings, scope: Any = None) -> Settings:
        knowledge = self.task.knowledge
        return for_linker(attack, knowledge.of_acronyms) if knowledge else attack
