"""Tagging."""

from pathlib import Path

from textsiege.tasks.data.base import TaskData
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.tagging.task import Tagging


class TaggingData(TaskData[Tagging]):
    @staticmethod
    def recognises(data: DataConfig) -> bool:
        from textsiege.bench.data.files import CONLL_FORMATS, file_format

        return data.source == "travel-notes" or file_format(Path(data.test or "")) in CONLL_FORMATS
