"""Linking."""

from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.linking.task import Linking


class LinkingAttacks(TaskAttacks[Linking]):
    pass
