"""The config's defenders and attacks: each table's kind, settings and sweep."""

import inspect
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Generic, TypeVar

from textsiege.attackers.recipes.adaptive import External
from textsiege.attackers.recipes.non_adaptive import Transfer
from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.settings import Scope
from textsiege.bench.config.companions import Part, parts_in
from textsiege.bench.config.validation import as_meant, checked, fill, hints_of, keys_marked
from textsiege.bench.keys import files_key_of
from textsiege.bench.plugins.class_checks import RESERVED, check_class
from textsiege.bench.plugins.loading import Plugin, advertised, is_plugin_name, load_plugin
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import as_table, stable_hash
from textsiege.core.text import origin_of, without_folders
from textsiege.defenders.base import Defender
from textsiege.defenders.composition import composed
from textsiege.defenders.registry import DEFENDERS
from textsiege.reports.manifest import Sweep
from textsiege.reports.run_data import WORST_CASE
from textsiege.tasks.detection.task import THRESHOLD_BOUNDS
from textsiege.victims.deployed import Server
from textsiege.victims.external import BlackBox, Checkpoint, Function

Method = TypeVar("Method")
KINDS: dict[str, dict[str, Any]] = {"defenders": DEFENDERS, "attacks": ATTACKS}
MAX_NAME = 1_000
MAX_SWEEP = 1_000
ENTRY_KEYS = ("threshold", "scope", "label_noise")  # of a table, but not of its method
NOISE_BOUNDS = {"min": 0, "below": 1}


@dataclass(frozen=True)
class Entry(Generic[Method]):
    """One row or one column of the table."""

    name: str
    kind: str
    method: Method
    plugin: Plugin | None = None
    depends_on: list[str] = field(default_factory=list)  # files that a plug-in reads
    checkpoint: str | None = None  # what gives the weights, if they are not trained here
    sweep: Sweep | None = None
    parts: tuple[Part, ...] = ()  # what a defender's `method` is composed of, its own kind first
    threshold: float | None = None  # a detector's own, in place of the task's
    scope: Scope | None = None  # of an attack on a tagger
    label_noise: float | None = None  # the share of its training labels that are changed

    @property
    def trains(self) -> bool:
        return isinstance(self.method, Defender) and self.checkpoint is None

    @property
    def is_served(self) -> bool:
        return isinstance(self.method, Server) and self.method.url is not None

    @property
    def settings(self) -> dict[str, Any]:
        """As they are published."""
        ours = {key: value for key in ENTRY_KEYS if (value := getattr(self, key)) is not None}
        own = as_table(
            self.method.settings if isinstance(self.method, Function) else self.own_method
        )
        if isinstance(self.method, External):
            del own["recipe"]  # which the kind names
        if self.is_served:
            own["url"] = origin_of(own["url"])
        joined = [part.resolved() for part in self.parts[1:]]
        return own | ({"with": joined} if joined else {}) | ours

    @property
    def own_method(self) -> Any:
        """The entry's method, without those that `with` joins to it."""
        return self.parts[0].method if self.parts else self.method

    @cached_property
    def code_key(self) -> str | None:
        """The key of a plug-in's code and of the files that it depends on."""
        if self.plugin is None:
            return None
        return stable_hash(self.plugin.name, self.plugin.source.key, files_key_of(self.depends_on))

    def resolved(self) -> dict[str, Any]:
        table = {"name": self.name, "kind": self.kind} | self.settings
        if self.checkpoint and not isinstance(self.method, Checkpoint):
            table["checkpoint"] = self.checkpoint
        return table | ({"depends_on": self.depends_on} if self.depends_on else {})


def parse_entries(
    listed: Any, section: str, noise: Sequence[float] = (), plugins: bool = False
) -> list[Entry[Any]]:
    """`noise` has the data's shares of wrong labels. Each trained defender gets a row for each.

    Without `plugins`, a kind must be a built-in one, and nothing is imported by name.
    """
    if not (isinstance(listed, list) and listed and all(isinstance(item, dict) for item in listed)):
        example = f'[[{section}]] and kind = "{next(iter(KINDS[section]))}"'
        raise UsageError(f"{section} must list at least one table. Write {example}.")
    entries: dict[str, Entry[Any]] = {}
    for index, table in enumerate(listed):
        where = f"{section}.{index}"
        for entry in _entries_of(table, section, where, noise, plugins):
            if entry.scope and entry.name in entries and "name" not in table:
                entry = replace(entry, name=f"{entry.name} {entry.scope}")
            if len(entry.name) > MAX_NAME:
                raise UsageError(f"{where}.name has over {MAX_NAME:,} characters. Shorten it.")
            if entry.name in entries or entry.name == WORST_CASE:
                raise UsageError(
                    f'the name "{entry.name}" is taken. Give {where} a `name` of its own.'
                )
            entries[entry.name] = entry
    return list(entries.values())


def _entries_of(
    table: dict[str, Any], section: str, where: str, noise: Sequence[float], plugins: bool
) -> Iterator[Entry[Any]]:
    kind, plugin = _kind(table, section, where, plugins)
    name = checked(table.get("name", kind), str, f"{where}.name")
    found: Any = KINDS[section].get(kind) if plugin is None else plugin.found
    depends_on = checked(table.get("depends_on", []), list[str], f"{where}.depends_on")
    maker = _settings_class(found, section, plugin)
    if plugin and maker is found:
        check_class(maker, section, f'{where}.kind: "{kind}"')
    is_trained = issubclass(maker, Defender) and "checkpoint" not in table
    if is_trained:
        table = _with_noise(table, maker, noise, where)
    entry_keys = _entry_keys(maker, section, bool(plugin), is_trained)
    hints = {"threshold": float, "label_noise": float, "scope": Scope} | hints_of(maker)
    for written in _swept(table, maker, where):
        values = {key: as_meant(value, hints.get(key)) for key, value in written.items()}
        row = table | values
        method = fill(maker, row, where, also=entry_keys)
        if maker is BlackBox:
            method = Function.of(found, method)
        elif maker is External:
            method = replace(method, recipe=plugin.name if plugin else kind)
        has_parts = section == "defenders" and maker is not BlackBox
        parts = parts_in(table, Part(kind, method), where) if has_parts else ()
        if len(parts) > 1:
            method = composed(part.method for part in parts)
            if "name" not in table:
                name = f"{kind} with {' and '.join(part.kind for part in parts[1:])}"
        shown = ", ".join(
            f"{key}={json.dumps(_short(maker, table, key, value), default=str)}"
            for key, value in values.items()
        )
        yield Entry(
            f"{name} {shown}" if values else name,
            kind,
            method,
            plugin,
            depends_on,
            _checkpoint(method, table, where),
            Sweep(name, values) if values else None,
            parts,
            _threshold(row, maker, where) if section == "defenders" else None,
            _scope(row, maker, where) if section == "attacks" else None,
            _noise(row, maker, where) if is_trained else None,
        )


def _settings_class(found: Any, section: str, plugin: Plugin | None) -> Any:
    """The class whose fields are the table's keys."""
    if section == "defenders":
        return BlackBox if plugin and callable(found) and not inspect.isclass(found) else found
    bases = [base.__name__ for base in getattr(found, "__mro__", ())]
    return External if (plugin is None and found is None) or "AttackRecipe" in bases else found


def _entry_keys(maker: Any, section: str, is_plugin: bool, is_trained: bool) -> list[str]:
    """The keys that a table may have beside those of its method."""
    keys = ["kind", "name", "sweep", *["depends_on"] * is_plugin]
    if section == "attacks":
        return keys if maker is Transfer else [*keys, "scope"]  # whose texts keep their own
    predicts = getattr(maker, "predict", Defender.predict) is not Defender.predict
    keys += ["threshold", *["with"] * (maker is not BlackBox), *["label_noise"] * is_trained]
    return keys + ["checkpoint"] * (predicts or (is_plugin and maker is not BlackBox))


def _threshold(table: dict[str, Any], maker: Any, where: str) -> float | None:
    if not _is_ours("threshold", table, maker):
        return None
    return checked(table["threshold"], float, f"{where}.threshold", THRESHOLD_BOUNDS)


def _scope(table: dict[str, Any], maker: Any, where: str) -> Scope | None:
    is_given = _is_ours("scope", table, maker)
    return checked(table["scope"], Scope, f"{where}.scope") if is_given else None


def _with_noise(
    table: dict[str, Any], maker: Any, noise: Sequence[float], where: str
) -> dict[str, Any]:
    sweep = table.get("sweep", {})
    if not noise or not isinstance(sweep, dict):
        return table
    if not _is_ours("label_noise", {"label_noise": noise}, maker):
        raise UsageError(f"{where} has a label_noise of its own, beside the data's. Rename that.")
    if "label_noise" in table | sweep:
        return table
    return table | (
        {"sweep": {"label_noise": list(noise)} | sweep} if noise[1:] else {"label_noise": noise[0]}
    )


def _noise(table: dict[str, Any], maker: Any, where: str) -> float | None:
    if not _is_ours("label_noise", table, maker):
        return None
    return checked(table["label_noise"], float, f"{where}.label_noise", NOISE_BOUNDS)


def _is_ours(key: str, table: dict[str, Any], maker: Any) -> bool:
    """A plug-in may have a setting of this name, which is then its own."""
    return key in table and key not in (
        each.name for each in (fields(maker) if is_dataclass(maker) else ())
    )


def _short(maker: Any, table: dict[str, Any], key: str, value: Any) -> Any:
    """A swept value as an entry's name shows it: a file loses its folders, if it stays unique."""
    names = without_folders(table["sweep"][key])
    is_unique = key in keys_marked(maker, "path") and len(set(map(str, names))) == len(names)
    return without_folders(value) if is_unique else value


def _kind(
    table: dict[str, Any], section: str, where: str, plugins: bool
) -> tuple[str, Plugin | None]:
    if "kind" not in table:
        raise UsageError(f"{where}.kind is missing. Choose from: {', '.join(KINDS[section])}.")
    kind = checked(table["kind"], str, f"{where}.kind")
    if kind.lower() in KINDS[section]:
        return kind.lower(), None
    if section == "attacks" and kind.startswith("textattack:"):
        return kind, None  # which is looked up among TextAttack's own recipes
    if not plugins:
        raise UsageError(
            f'"{kind}" is no built-in kind, so it would run code. If you trust it, name the folder '
            "of that code with --plugins DIR."
        )
    if is_plugin_name(kind):
        return kind, load_plugin(kind, f"{where}.kind")
    if kind.lower() in advertised(section):
        return kind.lower(), load_plugin(advertised(section)[kind.lower()], f"{where}.kind")
    remedy = choices(kind, [*KINDS[section], *advertised(section)])
    raise UsageError(f'{where}.kind cannot be "{kind}". {remedy} Name your own as "module:Class".')


def _swept(table: dict[str, Any], maker: Any, where: str) -> list[dict[str, Any]]:
    """Every combination of the sweep's values. Without a sweep, there is one, and it is empty."""
    sweep = table.get("sweep", {})
    if not isinstance(sweep, dict) or not all(
        isinstance(values, list) and values for values in sweep.values()
    ):
        raise UsageError(f"{where}.sweep must give lists, as in sweep = {{ steps = [1, 5, 10] }}.")
    for key, values in sweep.items():
        if key in (*RESERVED, "path", *keys_marked(maker, "secret")):
            raise UsageError(f'{where}.sweep cannot vary "{key}". Write a table for each value.')
        if key in table:
            raise UsageError(f"{where} has {key} both as a key and in its sweep. Keep one.")
        if len(values) <= MAX_SWEEP and any(values.count(value) > 1 for value in values):
            raise UsageError(f"{where}.sweep.{key} repeats a value. List each once.")
    if (count := math.prod(map(len, sweep.values()))) > MAX_SWEEP:
        raise UsageError(f"{where}.sweep has {count:,} settings, and the limit is {MAX_SWEEP:,}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def _checkpoint(method: Any, table: dict[str, Any], where: str) -> str | None:
    if isinstance(method, Checkpoint):
        return method.path
    if "checkpoint" in table and method.changes_training:
        raise UsageError(
            f"{where} has a train_step or a `with`, so it cannot use a trained checkpoint. Leave "
            "that key out."
        )
    return (
        checked(table["checkpoint"], str, f"{where}.checkpoint") if "checkpoint" in table else None
    )
