"""Discovery."""

from textsiege.tasks.data.base import TaskData
from textsiege.tasks.discovery.task import Discovery


class DiscoveryData(TaskData[Discovery]):
    pass
