"""Detection."""

from textsiege.tasks.data.base import TaskData
from textsiege.tasks.detection.task import Detection


class DetectionData(TaskData[Detection]):
    pass
