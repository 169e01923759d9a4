"""The config: its sections, and the checks that need no data or model."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from textsiege.attackers.method import AttackMethod
from textsiege.attackers.methods.non_adaptive import Transfer
from textsiege.attackers.methods.recipes import Attack
from textsiege.attackers.resources.word_vectors import COUNTER_FITTED
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.bench.config.entries import Entry, Table, is_list_of_tables, parse_entries
from textsiege.bench.config.languages import (
    multilingual_attacks,
    refuse_english_attack,
    refuse_english_defence,
    with_multilingual_defaults,
)
from textsiege.bench.config.validation import (
    config_fields,
    from_table,
    match_keyword,
    refuse_unknown,
    settings_table,
)
from textsiege.core.errors import UsageError, choices
from textsiege.core.task import DERIVED, Task
from textsiege.defenders.base import Baseline, Defender, Training
from textsiege.defenders.composition import network_part
from textsiege.tasks.data.config import (
    NOISE_BOUNDS,
    ONLY_OF_A_TEST_SET,
    TEST_SET_KEYS,
    DataConfig,
)
from textsiege.tasks.data.word_lists import PUBLISHED_TABLES
from textsiege.tasks.registry import DEFAULT_KIND, TASKS
from textsiege.victims.settings import Checkpoint, Function, ServerOrLanguageModel

Precision = Literal["float32", "bfloat16", "int8"]
AnyDefender = Defender | Checkpoint | Function | ServerOrLanguageModel
AnyAttack = AttackMethod | Attack  # built in, or a plug-in
SECTIONS = ("data", "model", "threat", "resources", "defenders", "attacks", "test_sets", "task")
MAX_CELLS = 100_000


@dataclass(frozen=True)
class TopLevelKeys:
    """The keys that are in no table."""

    title: str | None = None  # the question that the run asks
    seeds: list[int] = field(default_factory=lambda: [0], metadata={"min": 0, "max": 2**32 - 1})
    precision: Precision = "float32"
    timeout: float = field(default=7_200.0, metadata={"above": 0, "max": 10**8})  # of one search


@dataclass(frozen=True)
class DataLists:
    """The keys of [data] that may also be lists."""

    train: list[str] = field(default_factory=list)
    label_noise: list[float] = field(default_factory=list, metadata=NOISE_BOUNDS)


@dataclass(frozen=True)
class ResourceConfig:
    """The word lists and helper models of the attacks."""

    set: Literal["portable", "reference"] = "portable"
    neighbours: str | None = None
    vectors: str | None = None  # a copy of the counter-fitted ones
    stopwords: str | None = None
    masked_lm: str = "google-bert/bert-base-uncased"
    sentence_encoder: str | None = None
    language: str = field(default="en", metadata=DERIVED)

    def __post_init__(self) -> None:
        if self.sentence_encoder and self.set != "portable":
            raise ValueError(f'sentence_encoder is for the portable set, and not "{self.set}"')
        if self.vectors and self.neighbours != COUNTER_FITTED:
            raise ValueError(f'vectors needs neighbours = "{COUNTER_FITTED}"')

    @property
    def for_attacks(self) -> ResourceSet:
        if self.language != "en":
            return "multilingual"
        has_vectors = self.set == "portable" and self.neighbours == COUNTER_FITTED
        return "counter-fitted" if has_vectors else self.set


@dataclass(frozen=True, kw_only=True)
class Config(TopLevelKeys):
    data: DataConfig
    more_train: list[str]  # the files of data.train after the first
    test_sets: list[DataConfig]  # scored, and never attacked
    task: Task  # without its classes, which the data gives
    model: Training
    checkpoint_length: int | None  # model.max_length if it is given; or else a checkpoint's own
    threat: Threat
    resources: ResourceConfig
    defenders: list[Entry[AnyDefender]]
    attacks: list[Entry[AnyAttack]]
    names_task: bool  # if not, a model or a file may show which task it is
    names_attacks: bool = True  # if not, they are the task's defaults

    @property
    def trains(self) -> bool:
        return any(entry.trains for entry in self.defenders)

    @property
    def needs_backbone(self) -> bool:
        return any(entry.starts_from_backbone for entry in self.defenders)

    @property
    def plugins(self) -> list[Entry[Any]]:
        entries: list[Entry[Any]] = [*self.defenders, *self.attacks]
        return [entry for entry in entries if entry.plugin]

    @property
    def in_memory(self) -> list[Any]:
        """The transformers models that `evaluate` was given."""
        methods = (entry.method for entry in self.defenders)
        return [each.behind for each in methods if isinstance(each, Function) and each.behind]

    def defender(self, name: str) -> Entry[AnyDefender]:
        return next(entry for entry in self.defenders if entry.name == name)

    def attack_settings(self, attack: Entry[AnyAttack] | AnyAttack) -> AttackMethod:
        """The attack as it is run: under the threat model, and within its scope."""
        method, scope = (
            (attack.method, attack.scope) if isinstance(attack, Entry) else (attack, None)
        )
        resolved = method.resolve(self.threat, self.resources.for_attacks)
        return self.task.attacks.restrict_to_scope(resolved, scope)

    def transfer_source(self, attack: Entry[AnyAttack]) -> str | None:
        """The name of the defender whose texts this attack takes, if it takes any."""
        if not isinstance(attack.method, Transfer):
            return None
        plain = (each for each in self.defenders if not (each.filters or each.checkpoint))
        baselines = (entry.name for entry in plain if type(entry.method) is Baseline)
        return attack.method.source or next(baselines, None)

    def with_task(self, task: Task) -> Self:
        """The checked config, once the models and the data have settled its task."""
        attacks = self.attacks
        if not self.names_attacks:
            defaults = task.attacks.defaults
            tables = list(defaults) if self.data.is_english else multilingual_attacks(defaults)
            attacks = parse_entries(tables, "attacks")
        config = replace(self, task=task, attacks=attacks, names_task=True)
        check_fit(config)
        for attack in attacks if not self.data.is_english else ():
            refuse_english_attack(
                attack.name, config.attack_settings(attack), bool(self.resources.neighbours)
            )
        return config

    def resolved(self) -> Table:
        """Every key with its value or default, in the shape of a config file."""
        tables: Table = {key: getattr(self, key) for key in config_fields(TopLevelKeys)}
        for section in ("data", "model", "threat", "resources"):
            tables[section] = settings_table(getattr(self, section))
        if self.more_train:
            tables["data"]["train"] = [self.data.train, *self.more_train]
        tables["defenders"] = [entry.resolved() for entry in self.defenders]
        tables["attacks"] = [entry.resolved() for entry in self.attacks]
        if self.test_sets:
            tables["test_sets"] = [
                {key: table[key] for key in TEST_SET_KEYS}
                for table in map(settings_table, self.test_sets)
            ]
        return tables | {"task": self.task.table}


def parse_config(tables: Table, plugins: bool = True) -> Config:
    """Validate tables whose keys are in their standard spelling."""
    top = from_table(TopLevelKeys, tables, "", SECTIONS)
    if not top.seeds or len(set(top.seeds)) < len(top.seeds):
        raise UsageError(
            "seeds must list one or more different numbers, such as [0, 1, 2].", "bad-seeds"
        )
    if "data" not in tables:
        raise UsageError("[data] is missing. Add it, with a source or a test file.", "missing-key")
    data, more_train, noise = _parse_data(tables["data"])
    tables = tables if data.is_english else with_multilingual_defaults(tables)
    model = from_table(Training, tables.get("model", {}), "model")
    threat = from_table(Threat, tables.get("threat", {}), "threat")
    resources = tables.get("resources", {})
    # Without the vectors, a third of the WordNet swaps that this preset allows change the meaning.
    if threat.preset == "meaning" and isinstance(resources, dict):
        resources = {"neighbours": COUNTER_FITTED} | resources
    config = Config(
        **vars(top),
        data=data,
        more_train=more_train,
        test_sets=_parse_test_sets(tables.get("test_sets", [])),
        task=_parse_task(tables.get("task", {})),
        model=model,
        checkpoint_length=model.max_length if "max_length" in tables.get("model", {}) else None,
        threat=threat,
        resources=replace(
            from_table(ResourceConfig, resources, "resources"),
            language=data.language or "en",
        ),
        defenders=parse_entries(tables.get("defenders"), "defenders", noise, plugins),
        attacks=parse_entries(tables.get("attacks"), "attacks", plugins=plugins),
        names_task="task" in tables,
    )
    if any(noise) and not config.trains:
        raise UsageError(
            "data.label_noise changes training labels, and no defender trains.", "unused-key"
        )
    if (cells := len(config.seeds) * len(config.defenders) * len(config.attacks)) > MAX_CELLS:
        raise UsageError(
            f"seeds, defenders and attacks make {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Split the config.",
            "over-limit",
        )
    _check_transfers(config)
    _check_language(config)
    return config


def _parse_data(table: Any) -> tuple[DataConfig, list[str], list[float]]:
    """[data], its training files after the first, and each value of its label_noise."""
    given = table if isinstance(table, dict) else {}
    for key in ONLY_OF_A_TEST_SET:
        if key in given:
            raise UsageError(
                f"data.{key} is a key of a test set. List the file under [[test_sets]].",
                "unknown-key",
            )
    listed = {key: given[key] for key in config_fields(DataLists) if type(given.get(key)) is list}
    lists = from_table(DataLists, listed, "data")
    firsts = {key: values[0] for key, values in vars(lists).items() if values}
    data = from_table(DataConfig, table | firsts if firsts else table, "data")
    if len(lists.label_noise) > 1:  # each row of the sweep has its own
        return replace(data, label_noise=None), lists.train[1:], lists.label_noise
    return data, lists.train[1:], [] if data.label_noise is None else [data.label_noise]


def _parse_test_sets(tables: Any) -> list[DataConfig]:
    if not is_list_of_tables(tables):
        raise UsageError(
            "test_sets must be a list of tables, each written under [[test_sets]].", "not-a-table"
        )
    by_name: dict[str, DataConfig] = {}
    for index, table in enumerate(tables):
        where = f"test_sets.{index}"
        refuse_unknown(table, TEST_SET_KEYS, where)
        test_set = from_table(DataConfig, table, where)
        if test_set.name is None or test_set.name in by_name:
            raise UsageError(f"{where} needs a name that no other test set has.", "name-taken")
        if not (test_set.source or test_set.test):
            raise UsageError(
                f'the test set "{test_set.name}" needs a source, or a file as `test`.',
                "missing-key",
            )
        by_name[test_set.name] = test_set
    return list(by_name.values())


def _parse_task(table: Any) -> Task:
    written = str(table.get("kind", DEFAULT_KIND)) if isinstance(table, dict) else DEFAULT_KIND
    kind = match_keyword(written, TASKS)
    if kind is None:
        raise UsageError(
            f'task.kind cannot be "{written}". {choices(written, TASKS)}', "unknown-kind"
        )
    return from_table(TASKS[kind], table, "task", ["kind"])


def _check_language(config: Config) -> None:
    resources = config.resources
    if config.threat.preset == "meaning" and (
        resources.sentence_encoder or resources.set != "portable"
    ):
        raise UsageError(
            'the preset "meaning" is fitted to ratings of English texts, with the portable set and '
            "its own sentence encoder. Choose another preset.",
            "needs-english",
        )
    if config.data.is_english:
        return
    if resources.neighbours in (COUNTER_FITTED, *PUBLISHED_TABLES):
        raise UsageError(
            f'"{resources.neighbours}" lists English words. Give a table of your own.',
            "needs-english",
        )
    for entry in config.defenders:
        for part in entry.parts:
            refuse_english_defence(entry.name, part.kind)


def _check_transfers(config: Config) -> None:
    names = [entry.name for entry in config.defenders]
    for attack in config.attacks:
        if not isinstance(attack.method, Transfer):
            continue
        if not any(other.method.adapts for other in config.attacks):
            raise UsageError(
                f"{attack.name} needs an adaptive attack to make its texts. Add one.",
                "no-transfer-source",
            )
        if config.transfer_source(attack) not in names:
            raise UsageError(
                f"{attack.name} needs a defender to take its texts from. Add a baseline, or set "
                f"its `source` to one of: {', '.join(names)}.",
                "no-transfer-source",
            )


def check_fit(config: Config) -> None:
    """Refuse a key that has no effect, and a defender or an attack that cannot serve the task.

    If the config names no task, the checks that depend on it wait for `Config.with_task`.
    """
    if config.model.layers and not any(e.trains and not e.continues for e in config.defenders):
        raise UsageError(
            "model.layers has no effect, since no defender trains a backbone. Leave it out.",
            "unused-key",
        )
    has_tokenizer = config.trains or any(entry.checkpoint for entry in config.defenders)
    if config.checkpoint_length and not (has_tokenizer or config.in_memory):
        raise UsageError(
            "model.max_length has no effect on these defenders. Leave it out.", "unused-key"
        )
    for defender in config.defenders:
        _check_task_keys(defender, config.task)
        _check_comparisons(defender, config)
    if not config.names_task:
        return
    for defender in config.defenders:
        _check_defender(defender, config)
    for attack in config.attacks:
        resolved = attack.method.resolve(config.threat, config.resources.for_attacks)
        config.task.attacks.check(attack.name, resolved, attack.scope)


def _check_comparisons(entry: Entry[Any], config: Config) -> None:
    for name in entry.against:
        others = [other.name for other in config.defenders if other is not entry]
        if name not in others:
            raise UsageError(
                f'`against` of "{entry.name}" has "{name}", which is no other row\'s name. '
                + choices(name, others),
                "unknown-name",
            )


def _check_task_keys(entry: Entry[Any], task: Task) -> None:
    if entry.threshold is not None and task.answers.positive_class is None:
        raise UsageError(
            f'"{entry.name}" has a threshold, which needs task.kind = "detection".', "unused-key"
        )
    if entry.label_noise and not task.answers.scores_classes:
        raise UsageError(
            f"data.label_noise changes classes, and {task.kind} has none. Leave it out.",
            "unused-key",
        )


def _check_defender(entry: Entry[Any], config: Config) -> None:
    models = config.task.models
    has_pair = bool(config.data.text_pair)
    reasons = [(kind, models.incompatibility(method, has_pair)) for kind, method in entry.parts]
    for name, reason in [*reasons, (entry.name, models.why_incomplete(entry.method))]:
        if reason:
            row = "" if name == entry.name else f' of "{entry.name}"'
            raise UsageError(
                f'the defender "{name}"{row} cannot serve {config.task.kind}: {reason}.',
                "defender-unfit",
            )
    if network_part(entry.method) and config.precision != "float32":
        raise UsageError(
            f'"{entry.name}" has no copy in {config.precision}. Leave precision out.',
            "defender-unfit",
        )
