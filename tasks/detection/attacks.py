"""Attacks on a detector: a classifier's, and those that hide a positive whole."""

from textsiege.tasks.classification.attacks import ClassificationAttacks
from textsiege.tasks.detection.task import Detection


class DetectionAttacks(ClassificationAttacks):
    task: Detection
    defaults = (*ClassificationAttacks.defaults, {"kind": "padding"}, {"kind": "disguise-all"})

    @property
    def harmless(self) -> tuple[str, ...]:
        return self.task.harmless
