"""Classification."""

from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.classification.task import Classification


class ClassificationAttacks(TaskAttacks[Classification]):
    pass
