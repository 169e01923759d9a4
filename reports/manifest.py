"""manifest.json: what a run folder holds, and what made it.

A field that an earlier format lacks has a default, which is all the migration that it needs.
"""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from textsiege.core.tasks.base import Task
from textsiege.core.tasks.registry import task_from

Table = dict[str, Any]  # a table of the config, or a method's settings
LABEL_NOISE = "label_noise"  # among a defender's settings, or its sweep's values


class DataEntry(Struct, kw_only=True):
    name: str
    classes: list[str]
    keys: dict[str, str]  # by split
    train_size: int
    validation_size: int = 0
    test_size: int
    attack_field: Literal["text", "text_pair"]
    caveats: list[str] = []
    sample: list[str]  # the ids of the attacked examples
    written: list[str] | UnsetType = UNSET  # each class in the rows, if they give numbers for names

    @property
    def labels(self) -> list[str]:
        return self.classes if self.written is UNSET else self.written

    @property
    def attack_index(self) -> int:
        """The attacked field's place in a pair."""
        return int(self.attack_field == "text_pair")


class ResourcesEntry(Struct):
    set: str
    names: dict[str, str]  # by role
    keys: dict[str, str]


class Sweep(Struct, omit_defaults=True):
    name: str
    values: Table  # the swept settings, as this row has them
    origin: Any = None  # on a board of several runs: how its rows were trained


class DefenderEntry(Struct, omit_defaults=True):
    name: str
    caveat: str
    note: str
    settings: Table
    output_of_each_class: list[int] | UnsetType | None = UNSET  # unset if it is trained here
    files: str | None = None  # the key of a checkpoint's files
    function: bool = False
    predicts: bool = False  # it predicts through code, and not by the stored model alone
    code: str | None = None  # a plug-in's key
    sweep: Sweep | None = None
    model: str | None = None  # the server or language model that is asked
    network: str | None = None  # what is trained, if that is not the backbone

    @property
    def columns(self) -> list[int] | None:
        return None if self.output_of_each_class is UNSET else self.output_of_each_class


class AttackEntry(Struct, omit_defaults=True):
    name: str
    title: str
    settings: Table  # in their flat form
    code: str | None = None
    sweep: Sweep | None = None
    sources: list[str] | None = None  # the keys of the models whose texts a transfer takes

    @property
    def is_suite(self) -> bool:
        return self.settings.get("search") == "cascade"

    @property
    def is_transfer(self) -> bool:
        return self.settings.get("search") == "transfer"

    @property
    def is_exhaustive(self) -> bool:
        return self.settings.get("search") == "exhaustive"

    @property
    def swaps_words(self) -> bool:
        return self.settings.get("edits") == "neighbours"

    def edit_kind_of(self, stage: str | None) -> str | None:
        settings = dict(self.settings.get("stages", ())).get(stage, self.settings)
        return "disguises" if settings.get("search") == "disguise" else settings.get("edits")

    @property
    def is_adaptive(self) -> bool:
        return self.settings.get("search") not in ("transfer", "typos", "null")

    @property
    def stage_names(self) -> list[str]:
        return [name for name, _ in self.settings.get("stages", ())]

    @property
    def typo_rates(self) -> list[float]:
        return self.settings["typos"][0] if "typos" in self.settings else []


class Scoring(Struct, frozen=True, omit_defaults=True):
    """Where to find one model's predictions on one of the further test sets."""

    name: str
    data: str  # the key of its examples
    predictions: str
    groups: tuple[int, ...] = ()  # the size of each, in order of id


class ModelEntry(Struct, omit_defaults=True):
    defender: str
    seed: int
    key: str
    predictions: str
    folder: str | None = None  # its folder in `models/`, if it shares another model's weights
    certificates: str | None = None
    test_sets: list[Scoring] = []
    failure: str | None = None


class CellEntry(Struct):
    key: str
    defender: str
    seed: int
    attack: str
    seen: list[str] = []  # the flags for what the defender knew of the attack

    @property
    def place(self) -> dict[str, Any]:
        """The columns that identify this cell in a table."""
        return {"defender": self.defender, "seed": self.seed, "attack": self.attack}


class Environment(Struct):
    versions: dict[str, str]
    device: str


class Manifest(Struct, kw_only=True):
    config: Table  # every key with its value, in the shape of a config file
    data: DataEntry
    backbone: str
    attack_revision: int = 1
    backbone_files: str | None = None
    resources: ResourcesEntry
    defenders: list[DefenderEntry]
    attacks: list[AttackEntry]
    models: list[ModelEntry]
    cells: list[CellEntry]
    versions: dict[str, str]
    device: str
    earlier_environments: list[Environment] = []
    commits: dict[str, str] = {}  # of what came from the hub, by the name that asked for it

    @property
    def environment(self) -> Environment:
        return Environment(self.versions, self.device)

    @property
    def precision(self) -> str:
        return self.config.get("precision", "float32")

    def precision_of(self, defender: str) -> str:
        """Only a plain classifier is searched in low precision."""
        entry = self.defender(defender)
        return "float32" if entry.predicts or entry.function else self.precision

    @property
    def in_low_precision(self) -> list[str]:
        names = (defender.name for defender in self.defenders)
        return [name for name in names if self.precision_of(name) != "float32"]

    @property
    def task(self) -> Task:
        return task_from(self.config.get("task", {}), self.data.classes, self.data.labels)

    def defender(self, name: str) -> DefenderEntry:
        return next(defender for defender in self.defenders if defender.name == name)

    def defender_table(self, name: str) -> Table:
        return next(table for table in self.config["defenders"] if table["name"] == name)

    def checkpoint_of(self, defender: str) -> str | None:
        table = self.defender_table(defender)
        return table.get("path" if table["kind"] == "checkpoint" else "checkpoint")

    def attack(self, name: str) -> AttackEntry:
        return next(attack for attack in self.attacks if attack.name == name)

    def models_of(self, defender: str) -> list[ModelEntry]:
        return [model for model in self.models if model.defender == defender]

    def cells_of(self, model: ModelEntry) -> list[CellEntry]:
        owner = model.defender, model.seed
        return [cell for cell in self.cells if (cell.defender, cell.seed) == owner]


def further_training(training: dict[str, Any]) -> str:
    """The settings that a manifest names only when they are not at their defaults."""
    keys = ("warmup", "schedule", "weight_decay", "precision", "batching")
    return "".join(f", {key.replace('_', ' ')} {training[key]}" for key in keys if key in training)
