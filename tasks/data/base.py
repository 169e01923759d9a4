"""How a task's files are read, and which examples are attacked."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from textsiege.core.task import Task

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskData(Generic[T]):
    task: T
