"""From a TOML file or the command line to a config.

The steps are: read the TOML, normalise the keys, apply `--set`, resolve paths, and validate.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.attackers.resources.word_vectors import COUNTER_FITTED
from textsiege.bench.config.entries import KINDS, Table
from textsiege.bench.config.schema import Config, check_fit, parse_config
from textsiege.bench.config.validation import keys_marked, match_keyword, normalise_word
from textsiege.bench.plugins.class_checks import RESERVED
from textsiege.bench.plugins.loading import is_plugin_name, set_plugin_folders
from textsiege.core.errors import UsageError, choices
from textsiege.tasks.data.files import CODE_FENCE, TextFile, is_url
from textsiege.tasks.data.word_lists import PUBLISHED_TABLES
from textsiege.tasks.registry import DEFAULT_KIND, TASKS

DEMO = Path(__file__).with_name("demo.toml")
# The default task's. `Config.with_task` replaces them if the task turns out to be another.
DEFAULT_ATTACKS = tuple(table["kind"] for table in TASKS[DEFAULT_KIND]().attacks.defaults)
MAX_BYTES = 1_000_000
_NO_CONFIG_HINT = "To attack a data file without a config, use --model and --data."
# Keys that hold a hub name or a path. Keys that always hold a path are marked in their metadata.
_NAME_OR_PATH = ("source", "backbone", "masked_lm", "sentence_encoder", "checkpoint", "path")

# What pasting from a chat, a web page or a word processor does to TOML. Strings and comments are
# matched first, so that nothing inside them is changed.
_TOML_TOKEN = re.compile(
    "|".join(
        [
            r'""".*?(?:"""|\Z)',
            r"'''.*?(?:'''|\Z)",
            r'"(?:[^"\\\n]|\\.)*+"?',
            r"'[^'\n]*'?",
            r"#[^\n]*",
            r'[\u201c\u201e](?P<in_curly_quotes>[^\u201c-\u201e"\n]*)[\u201c\u201d]',
            rf"(?P<blank>[^\S\n\t ]|\u200b|^{CODE_FENCE}$)",
            r"(?P<boolean>\b(?:True|TRUE|False|FALSE)\b)",
        ]
    ),
    re.DOTALL | re.MULTILINE,
)


def config_from_file(path: Path, overrides: Sequence[str] = ()) -> Config:
    tables = _read_toml(path)
    try:
        return config_from_tables(tables, path.parent, overrides)
    except UsageError as error:
        where = "the demo" if path == DEMO else str(path)
        if overrides:
            where += " or its options"
        raise UsageError(f"{where}: {error}", error.code) from error


def config_for_model(model: str, data: str, overrides: Sequence[str] = ()) -> Config:
    """The config of `--model` and `--data`."""
    defender = {"name": Path(model).resolve().name, "kind": "checkpoint", "path": model}
    if is_plugin_name(model) and not Path(model).exists():
        defender = {"kind": model}
    tables = {"data": {"test": data}, "defenders": [defender], "attacks": list(DEFAULT_ATTACKS)}
    config = config_from_tables(tables, Path.cwd(), overrides)
    names_attacks = any(normalise_word(override).startswith("attacks") for override in overrides)
    return replace(config, names_attacks=names_attacks)


def config_from_tables(
    tables: Table, folder: Path, overrides: Sequence[str] = (), plugins: bool = True
) -> Config:
    """Paths in the tables start from `folder`, and those in overrides from the working folder.

    Tables from a stored file are read without `plugins`, unless the user asks for them.
    """
    tables = normalise_keys(tables)
    overridden = []
    for override in overrides:
        overridden.append(_apply_override(tables, override))
        tables = normalise_keys(tables)
    _resolve_paths(tables, folder, overridden)
    set_plugin_folders([folder, Path.cwd()] if plugins else [])
    config = parse_config(tables, plugins)
    check_fit(config)
    return config


def _read_toml(path: Path) -> Table:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise UsageError(
            f"cannot read {path}: {error.strerror}. Name a TOML config.", "unreadable-config"
        ) from error
    if size > MAX_BYTES:
        raise UsageError(
            f"{path} has {size:,} bytes, and a config's limit is {MAX_BYTES:,}. {_NO_CONFIG_HINT}",
            "over-limit",
        )
    text = "".join(TextFile.at(path))
    try:
        return _parse_toml(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Correct it. {_NO_CONFIG_HINT}", "invalid-toml"
        ) from error


def _parse_toml(text: str) -> Table:
    """Valid TOML is read as it is. Repairs keep every line, so errors have the right number."""

    def repaired(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "in_curly_quotes":
                return f'"{token["in_curly_quotes"]}"'
            case "boolean":
                return token[0].lower()
            case "blank":
                return " "
        return token[0]

    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return tomllib.loads(_TOML_TOKEN.sub(repaired, text))


def normalise_keys(tables: Table) -> Table:
    """A copy with keys and built-in kinds in their standard spelling, and short forms expanded."""
    tables = _rename_keys(tables, normalise_word, "")
    for name, section in tables.items():
        if name in (*KINDS, "test_sets"):
            tables[name] = _normalise_entries(section, name, name)
        elif isinstance(section, dict):
            tables[name] = _rename_keys(section, normalise_word, f"{name}.")
    return tables


def _normalise_entries(listed: Any, section: str, where: str) -> Any:
    if isinstance(listed, dict):  # [attacks] for [[attacks]]
        listed = [listed]
    if not isinstance(listed, list):
        return listed
    return [
        _normalise_entry(each, section, f"{where}.{index}") for index, each in enumerate(listed)
    ]


def _normalise_entry(table: Any, section: str, where: str) -> Any:
    if isinstance(table, str) and section in KINDS:  # attacks = ["pwws"]
        table = {"kind": table}
    if not isinstance(table, dict):
        return table
    table = _rename_keys(table, _plugin_spelling, f"{where}.")  # first, to find `kind`
    spelling = _spelling_in(table, section)
    table = _rename_keys(table, spelling, f"{where}.")
    if kind := match_keyword(table.get("kind"), KINDS.get(section, ())):
        table["kind"] = kind
    if isinstance(table.get("sweep"), dict):
        table["sweep"] = _rename_keys(table["sweep"], spelling, f"{where}.sweep.")
    if "with" in table:
        table["with"] = _normalise_entries(table["with"], section, f"{where}.with")
    return table


def _spelling_in(table: Any, section: str) -> Callable[[str], str]:
    has_kind = section in KINDS and isinstance(table, dict) and "kind" in table
    is_plugin = has_kind and not match_keyword(table["kind"], KINDS[section])
    return _plugin_spelling if is_plugin else normalise_word


def _plugin_spelling(key: str) -> str:
    """A plug-in's own keys keep their spelling, since it may have both `k` and `K`."""
    return normalise_word(key) if normalise_word(key) in RESERVED else key


def _rename_keys(table: Table, spelling: Callable[[str], str], prefix: str) -> Table:
    written: dict[str, str] = {}
    for key in table:
        earlier = written.setdefault(spelling(str(key)), key)
        if earlier != key:
            raise UsageError(
                f'"{prefix}{earlier}" and "{prefix}{key}" are one key. Keep one.', "duplicate-key"
            )
    return {standard: table[key] for standard, key in written.items()}


def _apply_override(tables: Table, override: str) -> str:
    """Apply KEY=VALUE, and return the key with its list entries given by number."""
    key, equals, text = override.partition("=")
    if not equals:
        raise UsageError(
            'a --set has no value. Write KEY=VALUE, as in "data.sample=50".', "bad-override"
        )
    try:
        value = _parse_toml(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text.strip()  # the shell has taken the quotes off
    holder: Any = tables
    steps = []
    spelling: Callable[[str], str] = normalise_word
    *parents, last = key.strip().split(".")
    for part in parents:
        steps.append(step := _subscript(holder, part, key, spelling))
        holder = holder[step] if isinstance(holder, list) else holder.setdefault(step, {})
        if isinstance(step, int):
            spelling = _spelling_in(holder, steps[0])
    steps.append(step := _subscript(holder, last, key, spelling))
    holder[step] = value
    return ".".join(map(str, steps))


def _subscript(holder: Any, part: str, key: str, spelling: Callable[[str], str]) -> Any:
    """The key or list index that one part of a dotted key stands for in `holder`."""
    if isinstance(holder, dict):
        return spelling(part)
    if not isinstance(holder, list):
        raise UsageError(
            f'--set {key}: there is no table to hold "{part}". Shorten the key.', "bad-override"
        )
    indices = {
        str(entry.get("name", entry.get("kind"))): index
        for index, entry in enumerate(holder)
        if isinstance(entry, dict)
    } | {str(index): index for index in range(len(holder))}
    name = part if part in indices else match_keyword(part, indices)
    if name is None:
        raise UsageError(
            f'--set {key}: no entry is called "{part}". {choices(part, indices)}', "bad-override"
        )
    return indices[name]


def _resolve_paths(tables: Table, folder: Path, overridden: Sequence[str]) -> None:
    """Make each path absolute, in place. A value of the wrong type is left to the validation."""

    def resolved(value: Any, key: str, name: str) -> Any:
        if isinstance(value, list):
            return [resolved(item, f"{key}.{index}", name) for index, item in enumerate(value)]
        if type(value) not in (str, int) or value == "" or is_url(value := str(value)):
            return value
        from_command = any(f"{key}.".startswith(f"{prefix}.") for prefix in overridden)
        path = (Path.cwd() if from_command else folder) / Path(value).expanduser()
        if name in _NAME_OR_PATH and not (path.exists() or value.startswith((".", "~"))):
            return value
        tables = {
            "neighbours": [*PUBLISHED_TABLES, COUNTER_FITTED],
            "synonyms": [*PUBLISHED_TABLES],
        }
        published = match_keyword(value, tables.get(name, ()))
        if name in tables and not (published or path.exists() or re.search(r"[./\\]", value)):
            raise UsageError(
                f'{key} is "{value}", which is no file. {choices(value, tables[name])}',
                "unreadable-file",
            )
        return published if published and not path.is_file() else str(path.resolve())

    for where, table, names in _path_keys(tables):
        for name in table.keys() & names:
            value = resolved(table[name], f"{where}.{name}", name)
            if "source" not in table or name not in ("train", "validation", "test"):
                table[name] = value
            elif isinstance(value, list):  # the first names a split of the source
                table[name] = table[name][:1] + value[1:]


def _path_keys(tables: Table) -> Iterator[tuple[str, Table, list[str]]]:
    """Each table's dotted name, the table, and those of its keys that may hold paths."""
    for where, table in [*_tables_at(tables, "data"), *_tables_at(tables, "test_sets")]:
        yield where, table, ["source", "train", "validation", "test"]
    for where, table in _tables_at(tables, "task"):
        kind = match_keyword(table.get("kind"), TASKS) or DEFAULT_KIND
        yield where, table, keys_marked(TASKS[kind], "path")
    for where, table in _tables_at(tables, "model"):
        yield where, table, ["backbone"]
    for where, table in _tables_at(tables, "resources"):
        yield where, table, ["neighbours", "vectors", "stopwords", "masked_lm", "sentence_encoder"]
    for section, kinds in KINDS.items():
        for place, entry in _tables_at(tables, section):
            yield place, entry, ["checkpoint", "depends_on"]
            for where, table in [(place, entry), *_tables_at(entry, "with", f"{place}.")]:
                if cls := kinds.get(str(table.get("kind"))):
                    names = list({"path", *keys_marked(cls, "path")})
                    yield where, table, names
                    for swept in _tables_at(table, "sweep", f"{where}."):
                        yield *swept, names


def _tables_at(holder: Table, key: str, prefix: str = "") -> list[tuple[str, Table]]:
    """The table under a key, or each of its list of tables, with its dotted name."""
    value = holder.get(key)
    if isinstance(value, list):
        named = [(f"{prefix}{key}.{index}", item) for index, item in enumerate(value)]
    else:
        named = [(f"{prefix}{key}", value)]
    return [(where, table) for where, table in named if isinstance(table, dict)]
