"""Discovery."""

from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.discovery.task import Discovery


class DiscoveryModels(TaskModels[Discovery]):
    pass
