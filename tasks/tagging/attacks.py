"""Tagging."""

from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.tagging.task import Tagging


class TaggingAttacks(TaskAttacks[Tagging]):
    pass
