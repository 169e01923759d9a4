"""Classification."""

from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.base import TaskData


class ClassificationData(TaskData[Classification]):
    pass
