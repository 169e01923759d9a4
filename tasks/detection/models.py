"""Detection."""

from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.detection.task import Detection


class DetectionModels(TaskModels[Detection]):
    pass
