"""Tagging."""

from textsiege.core.metrics import TaskMetrics
from textsiege.tasks.tagging.task import Tagging


class TaggingMetrics(TaskMetrics[Tagging]):
    pass
