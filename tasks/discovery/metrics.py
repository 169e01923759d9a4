"""Discovery."""

from textsiege.core.metrics import TaskMetrics
from textsiege.tasks.discovery.task import Discovery


class DiscoveryMetrics(TaskMetrics[Discovery]):
    pass
