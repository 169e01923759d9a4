"""Linking."""

from textsiege.tasks.data.base import TaskData
from textsiege.tasks.linking.task import Linking


class LinkingData(TaskData[Linking]):
    pass
