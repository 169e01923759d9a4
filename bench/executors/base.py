"""What runs a run's jobs. The runner says what to do, and alone writes the run folder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from textsiege.bench.jobs.attack import Missing, TransferTexts
from textsiege.bench.models.loadable import Loadable
from textsiege.bench.planning.plan import Model
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.maker import Progress


class Executor(Protocol):
    @property
    def device_name(self) -> str: ...

    def complete(self, work: Callable[[list[Model]], None], models: list[Model]) -> None:
        """Call `work` on groups of the models, each of which is trained and then attacked."""

    def train(
        self,
        job: TrainingJob,
        needed: Sequence[Path | None],
        folder: Path,
        snapshot: Path,
        progress: Progress,
    ) -> None: ...

    def ask(self, work: Callable[..., Iterator[Any]], model: Loadable, *rest: Any) -> Iterator[Any]:
        """The results of `work(inputs, the loaded model, *rest)`."""

    def attack(
        self, missing: Missing, models: dict[Model, Loadable], transfer_texts: TransferTexts
    ) -> Iterator[Any]:
        """A record for each search, once; or a `Failure`, or a `Lost`."""
