"""Linking."""

from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.linking.task import Linking


class LinkingModels(TaskModels[Linking]):
    pass
