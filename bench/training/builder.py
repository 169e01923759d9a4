"""What a run asks of each kind of artifact in `models/`: its key, its cost, and to be built."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from textsiege.attackers.method import AttackMethod
from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.core.examples import Example
from textsiege.core.manifest import REVISIONS
from textsiege.defenders.base import Artifact, Progress
from textsiege.defenders.composition import parts_of, revision_of
from textsiege.defenders.model_io import load
from textsiege.defenders.snapshots import Snapshots
from textsiege.victims.transformer.classifier import Classifier

SUMMARY_FILE = "training.json"

A = TypeVar("A", bound=Artifact)
Summary = dict[str, Any]  # what `ArtifactBuilder.build` reports, for training.json
# The seconds that these searches would take on a plain, fragile model.
TimeSearches = Callable[[AttackMethod, Sequence[Example]], float]
SECONDS_TO_TIME = 2.0
MIN_UPDATES = 3


class Exposure(NamedTuple):
    """What a defender learns of the attacks from an artifact."""

    note: str = ""
    attack: AttackMethod | None = None  # whose texts it trains on
    synonyms: bool = False  # those that the attacks draw on
    typos: bool = False
    edit_kinds: frozenset[str] = frozenset()  # that it trains on


@dataclass(frozen=True)
class BuildContext:
    """The argument of `ArtifactBuilder.build`."""

    folder: Path  # to fill
    needed: Sequence[Path | None]  # the folder of the artifact that each part needs
    seed: int
    inputs: Inputs
    progress: Progress
    snapshots: Snapshots

    def load_needed_model(self) -> Classifier:
        [folder] = filter(None, self.needed)
        return load(folder, networks=self.inputs.dataset.task.models.networks())


@dataclass(frozen=True)
class ArtifactBuilder(Generic[A]):
    noun: ClassVar[str]
    verb: ClassVar[str] = "Train"
    # It reads the user's files, and is too light to be worth sending to a worker.
    runs_here: ClassVar[bool] = False

    artifact: A

    def read_files(self, config: Config, backbone: str, warn: Callable[[str], None]) -> Any:
        """Read and check any files of the user's. `backbone` is the key of its files."""
        return None

    def attack(self, config: Config) -> AttackMethod | None:
        """The attack that `build` runs, if it runs one."""
        return None

    def further_inputs(self, inputs: Inputs) -> Any:
        """Its inputs other than its settings, the backbone and the data, as JSON values."""
        return None

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        """The hash of all that decides what is made.

        `needed` has the key of what each part needs, and `code` that of a plug-in that trains.
        """
        raise NotImplementedError

    def build(self, context: BuildContext) -> Summary:
        raise NotImplementedError

    def cached(self, key: str) -> Path | None:
        """The folder that another run cached under this key."""
        return None

    def cache(self, key: str, folder: Path) -> None:
        """Cache the folder for other runs, if any could use it."""

    def exposure(self, inputs: Inputs) -> Exposure:
        return Exposure()

    def write_placeholder(self, folder: Path, inputs: Inputs) -> None:
        """Fill the folder at once with something that costs as much to use, for the dry run."""
        raise NotImplementedError

    def estimate_seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        """An estimate of the seconds that `build` takes. `needed` has the placeholders."""
        return 0.0


def without_fields(method: Any, *marks: str) -> Any:
    """The method, with the fields that have one of these marks back at their defaults."""
    unused = {
        field.name: None if field.default is MISSING else field.default
        for field in fields(method)
        if any(map(field.metadata.get, marks))
    }
    return replace(method, **unused) if unused else method


def identity(artifact: Artifact, backbone: str) -> tuple[Any, ...]:
    """The parts of a key that say what is made, and on which backbone."""
    parts: list[Any] = []
    for part in parts_of(artifact):
        parts += type(part).__name__, without_fields(part, "inference", "unkeyed", "path")
    revision = revision_of(artifact)
    return REVISIONS["training"], *parts, backbone, *[revision] * (revision > 1)


class _TimedEnough(Exception):
    pass


def time_updates(training: Callable[[Progress], Any]) -> tuple[float, int]:
    """Run a few updates. Gives the seconds of one after the first, and the number in all."""
    times: list[float] = []
    dones: list[int] = []
    updates = 0

    def progress(done: int, total: int) -> None:
        nonlocal updates
        times.append(time.monotonic())
        dones.append(done)
        updates = total
        if len(times) > MIN_UPDATES and times[-1] - times[0] > SECONDS_TO_TIME:
            raise _TimedEnough

    with suppress(_TimedEnough):
        training(progress)
    return (times[-1] - times[0]) / max(1, dones[-1] - dones[0]), updates
