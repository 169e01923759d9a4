"""Classification."""

from textsiege.core.metrics import TaskMetrics
from textsiege.tasks.classification.task import Classification


class ClassificationMetrics(TaskMetrics[Classification]):
    pass
