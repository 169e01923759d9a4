"""manifest.json: what a run folder holds, and what made it."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

Table = dict[str, Any]  # a table of the config, or a method's settings
LABEL_NOISE = "label_noise"  # among a defender's settings, or its sweep's values
# On validation data, word lists cover 48 to 96% of English texts, and under 27% of German ones.
MIN_WORD_COVERAGE = 0.35
_BY_LABELS = "cascade", "exhaustive", "disguise", "disguise-all", "padding", "labels", "names"

# Raise one when a change to its code changes results. Stored ones are then not reused, and no board
# or gate joins them with new ones. Other rounding or other random draws are no such change.
REVISIONS = {
    "attacks": 1,
    "training": 1,
    "checkpoint": 2,
    "function": 2,
    "server": 2,
    "language model": 2,
}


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
    files: str | None = None  # the hash of a checkpoint's files
    further_files: str | None = None  # and of what a defence reads beside its model and the data
    continues: bool = False  # it is trained here, from that checkpoint
    function: bool = False
    predicts: bool = False  # it predicts through code, and not by the stored model alone
    code: str | None = None  # a plug-in's key
    method_revision: int = 1  # of a built-in defence's own code
    sweep: Sweep | None = None
    model: str | None = None  # the server or language model that is asked
    network: str | None = None  # what is trained, if that is not the backbone
    reader: Table | None = None  # how a function's or a server's answers are read
    answers: str | None = None  # its file in `answers/`, which identifies such a model
    against: tuple[str, ...] = ()  # its planned comparisons, if not with its baseline

    @property
    def label_noise(self) -> float:
        noise = self.settings.get(LABEL_NOISE)
        return noise if isinstance(noise, float) else 0.0

    @property
    def columns(self) -> list[int] | None:
        return None if self.output_of_each_class is UNSET else self.output_of_each_class


class AttackEntry(Struct, omit_defaults=True):
    name: str
    title: str
    settings: Table
    code: str | None = None
    sweep: Sweep | None = None
    sources: list[str] | None = None  # the keys of the models whose texts a transfer takes
    resources: list[str] = []  # the roles of those that it uses
    # The share of the sample's words, stop words aside, that its word list has an edit for.
    word_coverage: float | None = None

    @property
    def is_suite(self) -> bool:
        return self.settings.get("search") == "cascade"

    @property
    def misses_most_words(self) -> bool:
        return self.word_coverage is not None and self.word_coverage < MIN_WORD_COVERAGE

    @property
    def follows_scores(self) -> bool:
        """True for a search that is not listed, so that labels alone cannot flatter under it."""
        return self.is_adaptive and self.settings.get("search") not in _BY_LABELS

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
        kinds = {"disguise": "disguises", "charmer": "characters", "typos": "characters"}
        kinds |= {"disguise-all": "disguises", "padding": "padding"}
        return kinds.get(settings.get("search"), settings.get("edits"))

    @property
    def is_adaptive(self) -> bool:
        return self.settings.get("search") not in ("transfer", "typos", "null")

    @property
    def stage_names(self) -> list[str]:
        return [name for name, _ in self.settings.get("stages", ())]

    @property
    def typo_rates(self) -> list[float]:
        return self.settings.get("rates", [])


class ExtraSetEntry(Struct, frozen=True, omit_defaults=True):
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
    test_sets: list[ExtraSetEntry] = []
    failure: str | None = None
    is_mixed: bool = False  # its answers changed during the run, so its results are not shown

    @property
    def weights_key(self) -> str:
        """The name of its folder in `models/`."""
        return self.folder or self.key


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
    revisions: dict[str, int] = {}  # of each part of textsiege that made its results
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
    migrated_from: int | None = None  # its format on disk, if older. Only bench/migrate.py reads it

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

    def defender(self, name: str) -> DefenderEntry:
        return next(defender for defender in self.defenders if defender.name == name)

    def defender_table(self, name: str) -> Table:
        return next(table for table in self.config["defenders"] if table["name"] == name)

    def is_trained(self, defender: str) -> bool:
        entry = self.defender(defender)
        return entry.continues or not (
            self.checkpoint_of(defender) or entry.function or entry.model
        )

    def component_of(self, defender: str) -> str:
        """Its part of `revisions`."""
        entry = self.defender(defender)
        if entry.model:
            return "server" if self.defender_table(defender).get("url") else "language model"
        if entry.function:
            return "function"
        return "training" if self.is_trained(defender) else "checkpoint"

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
