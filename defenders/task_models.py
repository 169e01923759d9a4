"""A task's networks and baselines, and which defences suit it."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from textsiege.core.task import Task

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskModels(Generic[T]):
    task: T
