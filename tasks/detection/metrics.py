"""Detection."""

from textsiege.core.metrics import TaskMetrics
from textsiege.tasks.detection.task import Detection


class DetectionMetrics(TaskMetrics[Detection]):
    pass
