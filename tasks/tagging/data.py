"""Tagging."""

from textsiege.tasks.data.base import TaskData
from textsiege.tasks.tagging.task import Tagging


class TaggingData(TaskData[Tagging]):
    pass
