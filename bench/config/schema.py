"""The config: its sections, and the checks that need no data or model."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from textsiege.attackers.recipes.base import Recipe
from textsiege.attackers.recipes.non_adaptive import Transfer
from textsiege.attackers.scopes.narrowing import for_linker, within
from textsiege.attackers.settings import ResourceSet, Settings
from textsiege.attackers.threats import Threat
from textsiege.bench.config.entries import KINDS, NOISE_BOUNDS, Entry, parse_entries
from textsiege.bench.config.validation import checked, fill, keyword_among, refuse_unknown
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import as_table
from textsiege.core.task import Task
from textsiege.defenders.base import Baseline, Defender, Training
from textsiege.defenders.composition import network_of
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.registry import DEFAULT_KIND, TASKS
from textsiege.tasks.tagging.task import Tagging
from textsiege.victims.external import Checkpoint, Deployed, Function

Precision = Literal["float32", "bfloat16", "int8"]
Offsets = Literal["characters", "words", "words-inclusive"]
SECTIONS = [
    "seeds", "precision", "timeout", "data", "model", "threat", "resources", "defenders", "attacks",
    "test_sets", "task",
]  # fmt: skip
NOT_OF_A_TEST_SET = (
    "train",
    "validation",
    "attack_field",
    "max_train",
    "max_test",
    "sample",
    "label_noise",
    "noise_seed",
)
ONLY_OF_A_TEST_SET = ("group", "by")
DEFAULT_TIMEOUT = 7_200.0
TIMEOUT_BOUNDS = {"above": 0, "max": 10**8}
MAX_CELLS = 100_000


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
    ignore_labels: list[Any] | None = None
    label_threshold: float | None = None
    separator: str | None = None
    quote: str | None = None
    encoding: str | None = None
    columns: list[str] | None = None
    sheet: str | None = None
    max_train: int | None = field(default=None, metadata={"min": 1})
    max_test: int | None = field(default=None, metadata={"min": 1})
    sample: int = field(default=1000, metadata={"min": 1})
    label_noise: float | None = field(default=None, metadata=NOISE_BOUNDS)
    noise_seed: int = 0
    group: str | None = None  # rows that share it stand together
    by: str | None = None  # a column to break the accuracy down by
    offsets: Offsets | None = None  # of [start, end, type]


TEST_SET_KEYS = [key.name for key in fields(DataConfig) if key.name not in NOT_OF_A_TEST_SET]


@dataclass(frozen=True)
class ResourceConfig:
    set: ResourceSet = "portable"
    neighbours: str | None = None
    stopwords: str | None = None
    masked_lm: str = "google-bert/bert-base-uncased"
    sentence_encoder: str | None = None

    def __post_init__(self) -> None:
        if self.sentence_encoder and self.set != "portable":
            raise ValueError(f'sentence_encoder is for the portable set, and not "{self.set}"')


@dataclass(frozen=True)
class Config:
    seeds: list[int]
    data: DataConfig
    model: Training
    threat: Threat
    resources: ResourceConfig
    defenders: list[Entry[Defender | Checkpoint | Function | Deployed]]
    attacks: list[Entry[Recipe]]
    # A checkpoint reads as many tokens as it was saved for, unless the config says otherwise.
    checkpoint_length: int | None
    precision: Precision = "float32"
    timeout: float = DEFAULT_TIMEOUT  # seconds for one search
    test_sets: list[DataConfig] = field(default_factory=list)  # scored, and never attacked
    task: Task = field(default_factory=Classification)  # without its classes, which the data gives
    more_train: list[str] = field(default_factory=list)  # the files of data.train after the first
    names_task: bool = True  # or else a model or a file may show that it is tagging
    names_attacks: bool = True

    @property
    def trains(self) -> bool:
        return any(entry.trains for entry in self.defenders)

    @property
    def plugins(self) -> list[Entry[Any]]:
        entries: list[Entry[Any]] = [*self.defenders, *self.attacks]
        return [entry for entry in entries if entry.plugin]

    @property
    def in_memory(self) -> list[Any]:
        """The transformers models that `evaluate` was given."""
        methods = (entry.method for entry in self.defenders)
        return [each.behind for each in methods if isinstance(each, Function) and each.behind]

    def defender(self, name: str) -> Entry[Defender | Checkpoint | Function | Deployed]:
        return next(entry for entry in self.defenders if entry.name == name)

    @property
    def needs_backbone(self) -> bool:
        return any(entry.trains and not network_of(entry.method) for entry in self.defenders)

    def attack_settings(self, attack: Entry[Recipe] | Recipe) -> Settings:
        recipe, scope = (
            (attack.method, attack.scope) if isinstance(attack, Entry) else (attack, None)
        )
        settings = recipe.settings(self.threat, self.resources.set)
        if isinstance(self.task, Linking) and self.task.knowledge:
            return for_linker(settings, self.task.knowledge.of_acronyms)
        return within(scope or "context", settings) if isinstance(self.task, Tagging) else settings

    def transfer_source(self, attack: Entry[Recipe]) -> str | None:
        """The name of the defender whose texts this attack takes, if it takes any."""
        return (
            source_of(attack.method, self.defenders)
            if isinstance(attack.method, Transfer)
            else None
        )

    def resolved(self) -> dict[str, Any]:
        """Every key with its value or default, in the shape of a config file."""
        tables = asdict(replace(self, defenders=[], attacks=[], task=Classification()))
        for section in KINDS:
            tables[section] = [entry.resolved() for entry in getattr(self, section)]
        tables["test_sets"] = [
            {key: value for key, value in as_table(each).items() if key in TEST_SET_KEYS}
            for each in self.test_sets
        ]
        if self.more_train:
            tables["data"]["train"] = [self.data.train, *self.more_train]
        tables["task"] = self.task.table
        return {section: tables[section] for section in SECTIONS if tables[section]}


def parse_config(tables: dict[str, Any], plugins: bool = True) -> Config:
    refuse_unknown(tables, SECTIONS)
    if "data" not in tables:
        raise UsageError("[data] is missing. Add it, with a source or a test file.")
    seeds = checked(tables.get("seeds", [0]), list, "seeds")
    seeds = [checked(seed, int, "a seed", {"min": 0, "max": 2**32 - 1}) for seed in seeds]
    if not seeds or len(set(seeds)) < len(seeds):
        raise UsageError("seeds must list one or more different numbers, such as [0, 1, 2].")
    model = fill(Training, tables.get("model", {}), "model")
    data, more_train = _with_one_train(tables["data"])
    data, noise = _with_one_noise(data)
    defenders = parse_entries(tables.get("defenders"), "defenders", noise, plugins)
    if any(noise) and not any(entry.trains for entry in defenders):
        raise UsageError("data.label_noise changes training labels, and no defender trains.")
    attacks = parse_entries(tables.get("attacks"), "attacks", plugins=plugins)
    if (cells := len(seeds) * len(defenders) * len(attacks)) > MAX_CELLS:
        raise UsageError(
            f"seeds, defenders and attacks make {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Split the config."
        )
    _check_transfers(defenders, attacks)
    task = _task(tables.get("task", {}))
    for key in ONLY_OF_A_TEST_SET:
        if isinstance(data, dict) and key in data:
            raise UsageError(
                f"data.{key} is a key of a test set. List the file under [[test_sets]]."
            )
    return Config(
        seeds=seeds,
        data=fill(DataConfig, data, "data"),
        model=model,
        threat=fill(Threat, tables.get("threat", {}), "threat"),
        resources=fill(ResourceConfig, tables.get("resources", {}), "resources"),
        defenders=defenders,
        attacks=attacks,
        checkpoint_length=model.max_length if "max_length" in tables.get("model", {}) else None,
        precision=checked(tables.get("precision", "float32"), Precision, "precision"),
        timeout=checked(tables.get("timeout", DEFAULT_TIMEOUT), float, "timeout", TIMEOUT_BOUNDS),
        test_sets=_test_sets(tables.get("test_sets", [])),
        task=task,
        more_train=more_train,
        names_task="task" in tables,
    )


def _with_one_train(data: Any) -> tuple[Any, list[str]]:
    """The table with the first of a list as `train`, and the rest of that list."""
    if not (isinstance(data, dict) and isinstance(data.get("train"), list) and data["train"]):
        return data, []
    first, *others = checked(data["train"], list[str], "data.train")
    return data | {"train": first}, others


def _with_one_noise(data: Any) -> tuple[Any, list[float]]:
    """The table without a list as `label_noise`, and the shares that it gives."""
    if not (isinstance(data, dict) and "label_noise" in data):
        return data, []
    listed = data["label_noise"] if isinstance(data["label_noise"], list) else [data["label_noise"]]
    shares = [checked(share, float, "data.label_noise", NOISE_BOUNDS) for share in listed]
    rest = {key: value for key, value in data.items() if key != "label_noise"}
    return rest | ({"label_noise": shares[0]} if len(shares) == 1 else {}), shares


def _task(table: Any) -> Task:
    written = table.get("kind", DEFAULT_KIND) if isinstance(table, dict) else DEFAULT_KIND
    kind = keyword_among(checked(written, str, "task.kind"), TASKS)
    if kind is None:
        raise UsageError(f'task.kind cannot be "{written}". {choices(str(written), TASKS)}')
    if isinstance(table, dict) and isinstance(table.get("positive"), bool):
        table = table | {"positive": str(table["positive"]).lower()}
    if isinstance(table, dict) and isinstance(table.get("protect"), str):
        table = table | {"protect": [table["protect"]]}
    return fill(TASKS[kind], table, "task", also=["kind"])


def _test_sets(tables: Any) -> list[DataConfig]:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError("test_sets must be a list of tables, each written under [[test_sets]].")
    by_name: dict[str, DataConfig] = {}
    for number, table in enumerate(tables):
        refuse_unknown(table, TEST_SET_KEYS, f"test_sets.{number}.")
        test_set = fill(DataConfig, table, f"test_sets.{number}")
        if test_set.name is None or test_set.name in by_name:
            raise UsageError(f"test_sets.{number} needs a name that no other test set has.")
        if not (test_set.source or test_set.test):
            raise UsageError(f'the test set "{test_set.name}" needs a source, or a file as `test`.')
        by_name[test_set.name] = test_set
    return list(by_name.values())


def source_of(transfer: Transfer, defenders: list[Entry[Any]]) -> str | None:
    return transfer.source or next(
        (defender.name for defender in defenders if type(defender.method) is Baseline), None
    )


def _check_transfers(defenders: list[Entry[Any]], attacks: list[Entry[Any]]) -> None:
    names = [defender.name for defender in defenders]
    for entry in attacks:
        if isinstance(entry.method, Transfer):
            if not any(attack.method.adapts for attack in attacks):
                raise UsageError(
                    f"{entry.name} needs an adaptive attack to make its texts. Add one."
                )
            if source_of(entry.method, defenders) not in names:
                raise UsageError(
                    f"{entry.name} needs a defender to take its texts from. Add a baseline, or set "
                    f"its `source` to one of: {', '.join(names)}."
                )
