"""Tagging."""

from typing import Any

from textsiege.attackers.scopes.narrowing import within
from textsiege.attackers.settings import Settings
from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.tagging.task import Tagging


class TaggingAttacks(TaskAttacks[Tagging]):
    defaults = (
        {"kind": "textfooler"},
        {"kind": "deepwordbug", "scope": "entity-typo"},
        {"kind": "exhaustive", "scope": "entity-swap"},
    )
    scopes = ("context", "entity-typo", "entity-swap")

    def restrict_to_scope(self, attack: Settings, scope: Any = None) -> Settings:
        return within(scope or "context", attack)
