"""Which of a model's outputs stands for each class. A detector needs only its positive one."""

from collections.abc import Callable, Sequence

from textsiege.bench.data.class_matching import is_named
from textsiege.bench.data.dataset import Dataset
from textsiege.core.errors import UsageError, listed_names
from textsiege.core.task import Task
from textsiege.defenders.model.outputs import ITS_ABSENCE, THE_REST
from textsiege.tasks.detection.task import Detection


def two_classes(task: Task) -> list[str] | None:
    """Names for the labels 0 and 1 of a detector's data, where no model gives any."""
    if not isinstance(task, Detection) or task.positive.lower() in ("true", "false"):
        return None
    return [f"not {task.positive}", task.positive] if is_named(task.positive) else None


def columns_for(
    dataset: Dataset,
    outputs: Sequence[str],
    model: str,
    warn: Callable[[str], None],
    is_multi_label: bool = False,
) -> list[int] | None:
    task = dataset.task
    if not isinstance(task, Detection):
        return dataset.classes.columns_of(outputs, model, warn)
    positive = task.classes[task.positive_class]
    names = [name.casefold() for name in outputs]
    if not (is_named(positive) and positive.casefold() in names):
        if is_multi_label and not any(map(is_named, outputs)):
            raise UsageError(
                f"{model} has {len(outputs)} labels with no names. Give a function that returns "
                f'only the probability of "{positive}".'
            )
        if is_multi_label:
            raise UsageError(
                f'{model} has several labels ({listed_names(outputs)}), and "{positive}" is none '
                "of them. Give one as task.positive, and as the data's name for that class."
            )
        return dataset.classes.columns_of(outputs, model, warn)
    output = names.index(positive.casefold())
    other = ITS_ABSENCE if is_multi_label else THE_REST
    if not is_multi_label and len(outputs) == len(task.classes) == 2:
        other = 1 - output
    columns = [output if n == task.positive_class else other for n in range(len(task.classes))]
    return None if columns == [0, 1] else columns
