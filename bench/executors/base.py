"""What an executor offers. The runner decides what to do, and it alone writes the run folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from textsiege.core.errors import UsageError

if TYPE_CHECKING:  # these import PyTorch
    from textsiege.bench.plan import Model, Searches
    from textsiege.bench.shards import TransferTexts
    from textsiege.bench.specs.base import VictimSpec
    from textsiege.bench.training.jobs import TrainingJob
    from textsiege.defenders.base import Progress

MAX_WORKERS = 256

Item = TypeVar("Item")
Result = TypeVar("Result")


class Lost(NamedTuple):
    """Takes the place of the remaining results of a task whose worker died."""

    cause: str

    @property
    def warning(self) -> str:
        return f"a worker died ({self.cause}). If memory ran short, use fewer."


class Executor(Protocol):
    @property
    def device_name(self) -> str: ...

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on each item in this process, perhaps from several threads at once."""

    def train(
        self,
        job: TrainingJob,
        needed: Sequence[Path | None],
        folder: Path,
        snapshot: Path,
        progress: Progress,
    ) -> None:
        """Run the job into `folder`, resuming from `snapshot`, and keeping that up to date."""

    def ask(
        self, work: Callable[..., Iterator[Any]], model: VictimSpec, *rest: Any
    ) -> Iterator[Any]:
        """The results of `work(inputs, the loaded model, *rest)`."""

    def attack(
        self, missing: Searches, models: dict[Model, VictimSpec], transfer_texts: TransferTexts
    ) -> Iterator[Any]:
        """One record for each search, in any order; or a `Failure`, or a `Lost`."""


def check_workers(workers: object, setting: str) -> None:
    if workers is None or (isinstance(workers, Integral) and 1 <= int(workers) <= MAX_WORKERS):
        return
    raise UsageError(f"{setting} is {workers!r}, but must be 1 to {MAX_WORKERS}.", "worker-count")
