"""What a run must know of each sort of thing in `models/`. A subclass has a file of its own."""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from textsiege.attackers.settings import Settings
from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import REVISIONS
from textsiege.core.examples import Example
from textsiege.defenders.base import Need
from textsiege.defenders.composition import parts_of
from textsiege.defenders.training.snapshots import Snapshots

SUMMARY_FILE = "training.json"

Wanted = TypeVar("Wanted", bound=Need)
Progress = Callable[[int, int], None]  # called with the work done, and the total
Summary = dict[str, Any]  # what `Maker.build` reports, for training.json
# The seconds that these searches would take on a plain model.
TimeSearches = Callable[[Settings, Sequence[Example]], float]


class Exposure(NamedTuple):
    """What a defender learns of the attacks from a need."""

    note: str = ""
    attack: Settings | None = None  # whose texts it trains on
    synonyms: bool = False  # those that the attacks draw on
    typos: bool = False


@dataclass(frozen=True)
class Workplace:
    """What `Maker.build` is handed."""

    folder: Path  # to fill
    needed: Sequence[Path | None]  # the folder of each part's need
    seed: int
    inputs: Inputs
    progress: Progress
    snapshots: Snapshots


@dataclass(frozen=True)
class Maker(Generic[Wanted]):
    noun: ClassVar[str]
    verb: ClassVar[str] = "Train"
    # It reads the user's files, and is too light to be worth sending to a worker.
    runs_here: ClassVar[bool] = False

    wanted: Wanted

    def read_files(self, config: Config, backbone: str, warn: Callable[[str], None]) -> Any:
        """Read and check any files of the user's. `backbone` is the key of its files."""
        return None

    def attack(self, config: Config) -> Settings | None:
        """The attack that `build` runs, if it runs one."""
        return None

    def further_inputs(self, inputs: Inputs) -> Any:
        """What it is made from beside its settings, the backbone and the data, as JSON values."""
        return None

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        """The hash of all that decides what is made.

        `needed` has the key of each part's need, and `code` that of a plug-in that trains.
        """
        raise NotImplementedError

    def build(self, work: Workplace) -> Summary:
        raise NotImplementedError

    def cached(self, key: str) -> Path | None:
        """The folder that another run left for this key."""
        return None

    def cache(self, key: str, folder: Path) -> None:
        """Leave the folder for other runs, if any could use it."""

    def exposure(self, inputs: Inputs) -> Exposure:
        return Exposure()

    def stand_in(self, folder: Path, inputs: Inputs) -> None:
        """Fill the folder at once with something that costs as much to use, for the dry run."""
        raise NotImplementedError

    def seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        """An estimate of the seconds that `build` takes. `needed` has the stand-ins."""
        return 0.0


def without_fields(method: Any, *marks: str) -> Any:
    """The method, with the fields that have one of these marks back at their defaults."""
    unused = {
        field.name: None if field.default is MISSING else field.default
        for field in fields(method)
        if any(map(field.metadata.get, marks))
    }
    return replace(method, **unused) if unused else method


def identity(wanted: Need, backbone: str) -> tuple[Any, ...]:
    """The parts of a key that say what is made, and on which backbone."""
    parts: list[Any] = []
    for part in parts_of(wanted):
        parts += type(part).__name__, without_fields(part, "inference", "unkeyed", "path")
    return REVISIONS["training"], *parts, backbone
