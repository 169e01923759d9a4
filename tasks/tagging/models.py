"""Tagging."""

from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.tagging.task import Tagging


class TaggingModels(TaskModels[Tagging]):
    pass
