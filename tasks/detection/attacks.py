"""Detection."""

from textsiege.attackers.task_attacks import TaskAttacks
from textsiege.tasks.detection.task import Detection


class DetectionAttacks(TaskAttacks[Detection]):
    pass
