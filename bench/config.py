"""The config: its sections, and the checks that need no data or model."""

from dataclasses import asdict, dataclass, field
from typing import Any, Generic, Literal, TypeVar

from textsiege.attackers.recipes import ATTACKS, Recipe
from textsiege.attackers.settings import ResourceSet, Threat
from textsiege.defenders.base import Checkpoint, Defender, Training
from textsiege.defenders.kinds import DEFENDERS
from textsiege.reports.run_data import WORST_CASE

from .errors import UsageError, choices
from .fields import checked, fill, refuse_unknown

Method = TypeVar("Method")
Precision = Literal["float32", "bfloat16", "int8"]
SECTIONS = [
    "seeds", "precision", "timeout", "data", "model", "threat", "resources", "defenders", "attacks",
]  # fmt: skip
DEFAULT_TIMEOUT = 7_200.0
TIMEOUT_BOUNDS = {"above": 0, "max": 10**8}
MAX_CELLS = 100_000
MAX_NAME = 1_000


@dataclass(frozen=True)
class DataConfig:
    name: str | None = None
    source: str | None = None
    subset: str | None = None
    train: str | None = None
    validation: str | None = None
    test: str | None = None
    text: str | None = None
    text_pair: str | None = None
    label: str | None = None
    attack_field: Literal["text", "text_pair"] | None = None
    labels: list[Any] | None = None
    separator: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None
    sheet: str | None = None
    max_train: int | None = field(default=None, metadata={"min": 1})
    sample: int = field(default=1000, metadata={"min": 1})


@dataclass(frozen=True)
class ResourceConfig:
    set: ResourceSet = "portable"
    neighbours: str | None = None
    stopwords: str | None = None
    masked_lm: str = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class Entry(Generic[Method]):
    """One of the config's defenders or attacks."""

    name: str
    kind: str
    method: Method


@dataclass(frozen=True)
class Config:
    seeds: list[int]
    data: DataConfig
    model: Training
    threat: Threat
    resources: ResourceConfig
    defenders: list[Entry[Defender | Checkpoint]]
    attacks: list[Entry[Recipe]]
    # A checkpoint reads as many tokens as it was saved for, unless the config says otherwise.
    checkpoint_length: int | None
    precision: Precision = "float32"
    timeout: float = DEFAULT_TIMEOUT  # seconds for one search

    @property
    def trains(self) -> bool:
        return any(isinstance(entry.method, Defender) for entry in self.defenders)

    def resolved(self) -> dict[str, Any]:
        """Every key with its value or default, in the shape of a config file."""
        tables = asdict(self)
        for section in ("defenders", "attacks"):
            for entry in tables[section]:
                entry.update(entry.pop("method"))
        return {section: tables[section] for section in SECTIONS}


def parse_config(tables: dict[str, Any]) -> Config:
    refuse_unknown(tables, SECTIONS)
    if "data" not in tables:
        raise UsageError("[data] is missing. Add it, with a source or a test file.")
    seeds = checked(tables.get("seeds", [0]), list, "seeds")
    seeds = [checked(seed, int, "a seed", {"min": 0, "max": 2**32 - 1}) for seed in seeds]
    if not seeds or len(set(seeds)) < len(seeds):
        raise UsageError("seeds must list one or more different numbers, such as [0, 1, 2].")
    model = fill(Training, tables.get("model", {}), "model")
    defenders, attacks = (
        _entries(tables, "defenders", DEFENDERS),
        _entries(tables, "attacks", ATTACKS),
    )
    if (cells := len(seeds) * len(defenders) * len(attacks)) > MAX_CELLS:
        raise UsageError(
            f"seeds, defenders and attacks make {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Split the config."
        )
    return Config(
        seeds=seeds,
        data=fill(DataConfig, tables["data"], "data"),
        model=model,
        threat=fill(Threat, tables.get("threat", {}), "threat"),
        resources=fill(ResourceConfig, tables.get("resources", {}), "resources"),
        defenders=defenders,
        attacks=attacks,
        checkpoint_length=tables.get("model", {}).get("max_length"),
        precision=checked(tables.get("precision", "float32"), Precision, "precision"),
        timeout=checked(tables.get("timeout", DEFAULT_TIMEOUT), float, "timeout", TIMEOUT_BOUNDS),
    )


def _entries(tables: dict[str, Any], section: str, kinds: dict[str, Any]) -> list[Entry[Any]]:
    listed = tables.get(section)
    if not (isinstance(listed, list) and listed and all(isinstance(t, dict) for t in listed)):
        example = f'[[{section}]] and kind = "{next(iter(kinds))}"'
        raise UsageError(f"{section} must list at least one table. Write {example}.")
    entries: dict[str, Entry[Any]] = {}
    for index, table in enumerate(listed):
        where = f"{section}.{index}"
        if "kind" not in table:
            raise UsageError(f"{where}.kind is missing. Choose from: {', '.join(kinds)}.")
        kind = checked(table["kind"], str, f"{where}.kind").lower()
        if kind not in kinds:
            raise UsageError(f'{where}.kind cannot be "{table["kind"]}". {choices(kind, kinds)}')
        name = checked(table.get("name", kind), str, f"{where}.name")
        if len(name) > MAX_NAME:
            raise UsageError(f"{where}.name has over {MAX_NAME} characters. Shorten it.")
        if name in entries or name == WORST_CASE:
            raise UsageError(f'the name "{name}" is taken. Give {where} a `name` of its own.')
        entries[name] = Entry(name, kind, fill(kinds[kind], table, where, also=("kind", "name")))
    return list(entries.values())
