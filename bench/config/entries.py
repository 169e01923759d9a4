"""The config's defenders and attacks: each table's kind, settings, sweep and `with`."""

import inspect
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, Generic, NamedTuple, TypeVar

from textsiege.attackers.methods.non_adaptive import Transfer
from textsiege.attackers.methods.recipes import External
from textsiege.attackers.registry import ATTACKS
from textsiege.bench.config.validation import (
    coerce,
    config_fields,
    from_table,
    keys_marked,
    normalise_word,
    settings_table,
    type_of,
)
from textsiege.bench.plugins.class_checks import RESERVED, check_class
from textsiege.bench.plugins.loading import Plugin, entry_point_kinds, is_plugin_name, load_plugin
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import files_key_of, stable_hash
from textsiege.core.manifest import Sweep
from textsiege.core.text import origin_of, without_folders
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import compose, find_conflict, network_of
from textsiege.defenders.methods.filters import Filter
from textsiege.reports.run_data import WORST_CASE
from textsiege.tasks.data.config import NOISE_BOUNDS
from textsiege.tasks.defender_kinds import DEFENDERS
from textsiege.victims.settings import BlackBox, Checkpoint, Function, Server

Method = TypeVar("Method")
Table = dict[str, Any]
KINDS: dict[str, dict[str, Any]] = {"defenders": DEFENDERS, "attacks": ATTACKS}
MAX_NAME = 1_000
MAX_SWEEP = 1_000


class Part(NamedTuple):
    """A defender's own kind, or one that its `with` lists."""

    kind: str
    method: Any


@dataclass(frozen=True)
class EntryKeys:
    """The keys of a defender's or an attack's table that are not its method's."""

    name: str | None = None
    depends_on: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    threshold: float | None = field(default=None, metadata={"min": 0, "max": 1})
    scope: str | None = None  # which the task checks
    label_noise: float | None = field(default=None, metadata=NOISE_BOUNDS)
    against: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Entry(Generic[Method]):
    """A defender or an attack of the config: one row or one column of the results."""

    name: str
    kind: str
    method: Method
    plugin: Plugin | None = None
    depends_on: list[str] = field(default_factory=list)  # files that a plug-in reads
    checkpoint: str | None = None  # the source of the weights, if they are not trained here
    sweep: Sweep | None = None
    parts: tuple[Part, ...] = ()  # what a defender's `method` is composed of, its own kind first
    threshold: float | None = None  # a detector's own, in place of the task's
    scope: str | None = None  # of an attack on a tagger
    label_noise: float | None = None  # the share of its training labels that are changed
    against: tuple[str, ...] = ()  # the defenders of its planned comparisons

    @property
    def trains(self) -> bool:
        return isinstance(self.method, Defender) and (self.checkpoint is None or self.continues)

    @property
    def continues(self) -> bool:
        """Whether it trains its checkpoint further."""
        return bool(self.checkpoint) and _continues(self.own_method)

    @property
    def starts_from_backbone(self) -> bool:
        return self.trains and not (self.continues or network_of(self.method))

    @property
    def filters(self) -> tuple[Filter, ...]:
        """The defences that stand before its `method`."""
        return tuple(method for _, method in self.parts if isinstance(method, Filter))

    @property
    def is_served(self) -> bool:
        return isinstance(self.method, Server) and self.method.url is not None

    @property
    def own_method(self) -> Any:
        """The entry's method, without those that `with` joins to it."""
        return self.parts[0].method if self.parts else self.method

    @property
    def settings(self) -> Table:
        """Its settings as they are published: of a URL, only the origin."""
        is_function = isinstance(self.method, Function)
        table = settings_table(self.own_method.settings if is_function else self.own_method)
        if self.is_served:
            table["url"] = origin_of(table["url"])
        if joined := self.parts[1:]:
            table["with"] = [
                {"kind": kind} | _without_unset(settings_table(method)) for kind, method in joined
            ]
        return table | _without_unset(
            {"threshold": self.threshold, "scope": self.scope, "label_noise": self.label_noise}
        )

    @cached_property
    def code_key(self) -> str | None:
        """The hash of a plug-in's code and of the files that it depends on."""
        if self.plugin is None:
            return None
        return stable_hash(self.plugin.name, self.plugin.source.key, files_key_of(self.depends_on))

    def resolved(self) -> Table:
        """The table that gives this entry, with every default written out."""
        table = {"name": self.name, "kind": self.kind} | self.settings
        if self.checkpoint and not isinstance(self.method, Checkpoint):
            table["checkpoint"] = self.checkpoint
        lists = {"depends_on": self.depends_on, "against": list(self.against)}
        return table | {key: names for key, names in lists.items() if names}


def _continues(method: Any) -> bool:
    return getattr(method, "continues", False) is True


def _without_unset(table: Table) -> Table:
    return {key: value for key, value in table.items() if value is not None}


def is_list_of_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def parse_entries(
    tables: Any, section: str, noise: Sequence[float] = (), plugins: bool = False
) -> list[Entry[Any]]:
    """`noise` lists the values of data.label_noise. A trained defender gets a row for each.

    Without `plugins`, a kind must be a built-in one, and nothing is imported by name.
    """
    if not (tables and is_list_of_tables(tables)):
        example = f'[[{section}]] and kind = "{next(iter(KINDS[section]))}"'
        raise UsageError(f"{section} must list at least one table. Write {example}.", "no-entries")
    entries: dict[str, Entry[Any]] = {}
    for index, table in enumerate(tables):
        where = f"{section}.{index}"
        for entry in _parse_table(table, section, where, noise, plugins):
            if entry.scope and entry.name in entries and "name" not in table:
                entry = replace(entry, name=f"{entry.name} {entry.scope}")
            if len(entry.name) > MAX_NAME:
                raise UsageError(
                    f"{where}.name has over {MAX_NAME:,} characters. Shorten it.", "over-limit"
                )
            if entry.name in entries or entry.name == WORST_CASE:
                raise UsageError(
                    f'the name "{entry.name}" is taken. Give {where} a `name` of its own.',
                    "name-taken",
                )
            entries[entry.name] = entry
    return list(entries.values())


def entry_keys(cls: Any, section: str, is_plugin: bool = False, trains: bool = True) -> list[str]:
    """The keys that a table takes beside the fields of `cls`, which have precedence."""
    is_defender = section == "defenders"
    predicts = getattr(cls, "predict", Defender.predict) is not Defender.predict
    takes_weights = predicts or is_plugin or issubclass(cls, Filter) or _continues(cls)
    allowed = {
        "kind": True,
        "name": True,
        "sweep": True,
        "depends_on": is_plugin,
        "scope": not is_defender and cls is not Transfer,  # transferred texts keep their own
        "threshold": is_defender,
        "against": is_defender,
        "with": is_defender,
        "label_noise": trains and issubclass(cls, Defender),
        "checkpoint": is_defender and cls is not BlackBox and takes_weights,
    }
    return [key for key in allowed if allowed[key] and key not in config_fields(cls)]


def _parse_table(
    table: Table, section: str, where: str, noise: Sequence[float], plugins: bool
) -> Iterator[Entry[Any]]:
    """An entry for each combination of the table's sweep."""
    kind, plugin = _find_kind(table, section, where, plugins)
    found: Any = plugin.found if plugin else KINDS[section].get(kind)
    cls = _settings_class(found, section)
    if plugin and cls is found:
        check_class(cls, section, f'{where}.kind: "{kind}"')
    trains = issubclass(cls, Defender) and ("checkpoint" not in table or _continues(cls))
    if trains and noise:
        table = _with_label_noise(table, cls, noise, where)
    other_keys = entry_keys(cls, section, bool(plugin), trains)
    shared_keys = [key for key in config_fields(EntryKeys) if key in other_keys]

    for swept in _sweep_values(table, cls, where):
        row = table | swept
        method = from_table(cls, row, where, other_keys)
        keys = from_table(EntryKeys, {key: row[key] for key in shared_keys if key in row}, where)
        if cls is BlackBox:
            method = Function.of(found, method)
        elif cls is External:
            method = replace(method, recipe=plugin.name if plugin else kind)

        name = kind
        parts = _parse_parts(table, Part(kind, method), where) if "with" in other_keys else ()
        if len(parts) > 1:
            name = f"{kind} with {' and '.join(part.kind for part in parts[1:])}"
        if parts and isinstance(method, Defender):
            method = compose(each for _, each in parts if not isinstance(each, Filter))
        name = keys.name or name
        if keys.checkpoint and method.changes_training and not trains:
            raise UsageError(
                f"{where} changes the training, so it cannot use a trained checkpoint. Leave that "
                'key out, or use "edit-training", which goes on from one.',
                "checkpoint-with-training",
            )
        yield Entry(
            f"{name} {_sweep_label(swept, table['sweep'], cls)}" if swept else name,
            kind,
            method,
            plugin=plugin,
            depends_on=keys.depends_on,
            checkpoint=method.path if isinstance(method, Checkpoint) else keys.checkpoint,
            sweep=Sweep(name, swept) if swept else None,
            parts=parts,
            threshold=keys.threshold,
            scope=keys.scope and normalise_word(keys.scope).replace("_", "-"),
            label_noise=keys.label_noise,
            against=tuple(keys.against),
        )


def _written_kind(table: Table, section: str, where: str) -> str:
    if not isinstance(table.get("kind"), str):
        raise UsageError(
            f"{where}.kind is missing, or is not text. Choose from: {', '.join(KINDS[section])}.",
            "missing-key",
        )
    return table["kind"]


def _find_kind(table: Table, section: str, where: str, plugins: bool) -> tuple[str, Plugin | None]:
    kind = _written_kind(table, section, where)
    if kind.lower() in KINDS[section]:
        return kind.lower(), None
    if section == "attacks" and kind.startswith("textattack:"):
        return kind, None  # which is looked up among TextAttack's own recipes
    if not plugins:
        raise UsageError(
            f'"{kind}" is no built-in kind, so it would run code. If you trust it, name the folder '
            "of that code with --plugins DIR.",
            "untrusted-plug-in",
        )
    if is_plugin_name(kind):
        return kind, load_plugin(kind, f"{where}.kind")
    if kind.lower() in entry_point_kinds(section):
        return kind.lower(), load_plugin(entry_point_kinds(section)[kind.lower()], f"{where}.kind")
    fix = choices(kind, [*KINDS[section], *entry_point_kinds(section)])
    for other in (other for other in KINDS if kind.lower() in KINDS[other]):
        fix = f"It belongs under [[{other}]]."
    raise UsageError(
        f'{where}.kind cannot be "{kind}". {fix} Name your own as "module:Class".',
        "unknown-kind",
    )


def _settings_class(found: Any, section: str) -> Any:
    """The dataclass whose fields are the table's keys."""
    if section == "defenders":
        return BlackBox if callable(found) and not inspect.isclass(found) else found
    bases = [base.__name__ for base in getattr(found, "__mro__", ())]
    return External if found is None or "AttackRecipe" in bases else found


def _with_label_noise(table: Table, cls: Any, noise: Sequence[float], where: str) -> Table:
    """The table with data.label_noise as a key or a sweep, unless it gives its own."""
    if "label_noise" in config_fields(cls):
        raise UsageError(
            f"{where} has a label_noise of its own, beside the data's. Rename that.", "name-taken"
        )
    sweep = table.get("sweep", {})
    if not isinstance(sweep, dict) or "label_noise" in table | sweep:
        return table
    if len(noise) == 1:
        return table | {"label_noise": noise[0]}
    return table | {"sweep": {"label_noise": list(noise)} | sweep}


def _sweep_values(table: Table, cls: Any, where: str) -> list[Table]:
    """Every combination of the sweep's values. Without a sweep, there is one, and it is empty."""
    sweep = table.get("sweep", {})
    if not isinstance(sweep, dict) or not all(
        isinstance(values, list) and values for values in sweep.values()
    ):
        raise UsageError(
            f"{where}.sweep must give lists, as in sweep = {{ steps = [1, 5, 10] }}.", "bad-sweep"
        )
    if (count := math.prod(map(len, sweep.values()))) > MAX_SWEEP:
        raise UsageError(
            f"{where}.sweep has {count:,} settings, and the limit is {MAX_SWEEP:,}.", "over-limit"
        )
    columns = []
    for key, values in sweep.items():
        if key in (*RESERVED, "path", *keys_marked(cls, "secret")):
            raise UsageError(
                f'{where}.sweep cannot vary "{key}". Write a table for each value.', "bad-sweep"
            )
        if key in table:
            raise UsageError(
                f"{where} has {key} both as a key and in its sweep. Keep one.", "bad-sweep"
            )
        if any(values.count(value) > 1 for value in values):
            raise UsageError(f"{where}.sweep.{key} repeats a value. List each once.", "bad-sweep")
        owner = cls if key in config_fields(cls) else EntryKeys
        hint = type_of(owner, key) if key in config_fields(owner) else Any
        columns.append([coerce(value, hint) for value in values])
    return [dict(zip(sweep, values, strict=True)) for values in product(*columns)]


def _sweep_label(swept: Table, sweep: Table, cls: Any) -> str:
    """The swept values for an entry's name. Files lose their folders, if they stay distinct."""
    shown = dict(swept)
    for key in swept.keys() & keys_marked(cls, "path"):
        if len(set(map(str, without_folders(sweep[key])))) == len(sweep[key]):
            shown[key] = without_folders(swept[key])
    return ", ".join(f"{key}={json.dumps(value, default=str)}" for key, value in shown.items())


def _parse_parts(table: Table, own: Part, where: str) -> tuple[Part, ...]:
    """The table's own method, and then those that `with` joins to it."""
    joined = table.get("with", [])
    if not is_list_of_tables(joined):
        raise UsageError(
            f'{where}.with must list tables, as in with = [{{ kind = "love" }}].', "not-a-table"
        )
    parts = {where: own}
    for index, each in enumerate(joined):
        parts[f"{where}.with.{index}"] = _parse_part(each, f"{where}.with.{index}")
    models = [part for part in parts.values() if not isinstance(part.method, Filter)]
    for place, (_, method) in parts.items():
        if not isinstance(method, Defender) and (models[1:] or place != where):
            raise UsageError(
                f"{place}: it is already trained, so it can only be a row's own kind, with "
                '"normalise", "spelling" or "windows" before it.',
                "clash",
            )
        for key in keys_marked(method, "names_attack"):
            _check_training_attack(getattr(method, key), f"{place}.{key}")
    for first, second in combinations(parts.values(), 2):
        if isinstance(first.method, Defender) and (
            reason := find_conflict(first.method, second.method)
        ):
            raise UsageError(
                f'{where}: "{first.kind}" cannot go with "{second.kind}": {reason}.', "clash"
            )
    return tuple(parts.values())


def _parse_part(table: Table, where: str) -> Part:
    kind = _written_kind(table, "defenders", where)
    if kind.lower() not in DEFENDERS:
        joinable = sorted(name for name, cls in DEFENDERS.items() if issubclass(cls, Defender))
        raise UsageError(
            f'{where}.kind cannot be "{kind}". {choices(kind, joinable)} A plug-in goes in the '
            "defender's own `kind`, with the built-in ones in `with`.",
            "unknown-kind",
        )
    return Part(kind.lower(), from_table(DEFENDERS[kind.lower()], table, where, ["kind"]))


def _check_training_attack(kind: str, where: str) -> None:
    adaptive = [name for name, cls in ATTACKS.items() if cls.adapts and name != "name-swap"]
    if kind.lower() not in adaptive:
        raise UsageError(f'{where} cannot be "{kind}". {choices(kind, adaptive)}', "unknown-choice")
