"""Classification."""

from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.classification.task import Classification


class ClassificationModels(TaskModels[Classification]):
    pass
