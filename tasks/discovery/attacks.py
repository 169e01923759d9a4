"""Discovery."""

from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.discovery.task import Discovery


class DiscoveryAttacks(TaskAttacks[Discovery]):
    pass
