"""A task's default attacks, and the edits that they may make."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from textsiege.core.task import Task

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskAttacks(Generic[T]):
    task: T
