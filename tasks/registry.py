"""The tasks, by the `kind` that a config gives."""

from collections.abc import Sequence
from typing import Any

from textsiege.core.task import Task
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.detection.task import Detection
from textsiege.tasks.discovery.task import Discovery
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.tagging.task import Tagging

DEFAULT_KIND = Classification.kind
TASKS: dict[str, type[Task]] = {
    task.kind: task for task in (Classification, Detection, Tagging, Discovery, Linking)
}
RECOGNISABLE = (Tagging(),)  # from their data or their models, where a config names no task


def task_from(table: dict[str, Any], classes: Sequence[str], written: Sequence[str] = ()) -> Task:
    """The task that a `[task]` table describes. The table must already be checked."""
    keys = dict(table)
    return TASKS[keys.pop("kind", DEFAULT_KIND)](**keys).with_classes(classes, written or classes)
