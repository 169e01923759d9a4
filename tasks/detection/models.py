"""A detector is a classifier with a threshold."""

from typing import ClassVar

from textsiege.tasks.classification.models import ClassificationModels
from textsiege.tasks.detection.task import Detection


class DetectionModels(ClassificationModels[Detection]):
    defenders: ClassVar = {}
    has_threshold = True
