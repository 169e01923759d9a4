"""What a task's tables measure, and when a figure is flagged."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from textsiege.core.task import Task

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskMetrics(Generic[T]):
    task: T
