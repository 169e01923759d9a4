"""Linking."""

from textsiege.core.metrics import TaskMetrics
from textsiege.tasks.linking.task import Linking


class LinkingMetrics(TaskMetrics[Linking]):
    pass
