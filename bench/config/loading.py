"""From a TOML file or the command line to a config, with overrides applied and paths anchored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.bench.config.entries import KINDS
from textsiege.bench.config.fitting import check_fit
from textsiege.bench.config.published_tables import PUBLISHED_TABLES
from textsiege.bench.config.schema import Config, parse_config
from textsiege.bench.config.spelling import is_of_a_plugin, plugin_key, respelt
from textsiege.bench.config.toml_text import parse_toml
from textsiege.bench.config.validation import keys_marked, keyword_among, plain_word
from textsiege.bench.plugins.loading import is_plugin_name, search_in
from textsiege.bench.text_files import TextFile
from textsiege.bench.web_files import is_url
from textsiege.core.errors import UsageError, choices

DEMO = Path(__file__).with_name("demo.toml")
# The papers' three follow a victim's scores. The suite sees through scores that mislead.
DEFAULT_ATTACKS = ("textfooler", "textbugger", "bert-attack", "standard")
TAGGING_ATTACKS = [  # in their place, if the task turns out to be tagging
    {"kind": "textfooler"},
    {"kind": "deepwordbug", "scope": "entity-typo"},
    {"kind": "exhaustive", "scope": "entity-swap"},
]
MAX_BYTES = 1_000_000
HINT = "To attack a data file without a config, use --model and --data."
NAME_A_MODEL = ("checkpoint", "prompt", "zero-shot")  # as their `path`


def config_from_file(path: Path, overrides: Sequence[str] = ()) -> Config:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Name a TOML config.") from error
    if size > MAX_BYTES:
        raise UsageError(
            f"{path} has {size:,} bytes, and a config's limit is {MAX_BYTES:,}. {HINT}"
        )
    text = "".join(TextFile.at(path))
    try:
        tables = parse_toml(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct it. {HINT}") from error
    try:
        return config_from_tables(tables, path.parent, overrides)
    except UsageError as error:
        where = "the demo" if path == DEMO else str(path)
        if overrides:
            where += " or its options"
        raise UsageError(f"{where}: {error}") from error


def config_for_model(model: str, data: str, overrides: Sequence[str] = ()) -> Config:
    defender = {"name": Path(model).resolve().name, "kind": "checkpoint", "path": model}
    if is_plugin_name(model) and not Path(model).exists():
        defender = {"kind": model}
    tables = {
        "data": {"test": data},
        "defenders": [defender],
        "attacks": [{"kind": kind} for kind in DEFAULT_ATTACKS],
    }
    config = config_from_tables(tables, Path.cwd(), overrides)
    is_chosen = any(plain_word(override).startswith("attacks") for override in overrides)
    return replace(config, names_attacks=is_chosen)


def config_from_tables(
    tables: dict[str, Any], folder: Path, overrides: Sequence[str] = (), plugins: bool = True
) -> Config:
    """Paths in the tables start from `folder`, and those in overrides from the working folder.

    Tables from a stored file are read without `plugins`, unless the user asks for them.
    """
    tables = respelt(tables)
    overridden = []
    for override in overrides:
        overridden.append(_override(tables, override))
        tables = respelt(tables)
    search_in([folder, Path.cwd()] if plugins else [])
    parse_config(tables, plugins)  # so that the keys below are known to hold text

    def anchored(key: str, written: str | int, surely_a_path: bool) -> str:
        value = str(written)
        from_command = any(f"{key}.".startswith(f"{prefix}.") for prefix in overridden)
        path = (Path.cwd() if from_command else folder) / Path(value).expanduser()
        is_path = surely_a_path or path.exists() or value.startswith((".", "~"))
        return str(path.resolve()) if is_path else value

    def anchored_files(key: str, files: list[str]) -> list[str]:
        return [anchored(f"{key}.{index}", file, True) for index, file in enumerate(files)]

    test_sets = {
        f"test_sets.{number}": table for number, table in enumerate(tables.get("test_sets", ()))
    }
    trains = tables["data"].get("train")
    if isinstance(trains, list):
        tables["data"]["train"], *more_train = trains
    for place, table in ({"data": tables["data"]} | test_sets).items():
        for name in ("source",) if "source" in table else ("train", "validation", "test"):
            if name in table and not is_url(str(table[name])):
                table[name] = anchored(f"{place}.{name}", table[name], name != "source")
    if isinstance(trains, list):
        more_train = [n if is_url(str(n)) else anchored("data.train", n, True) for n in more_train]
        tables["data"]["train"] = [tables["data"]["train"], *more_train]
    for name in ("candidates", "vectors"):
        if (written := tables.get("task", {}).get(name)) and not is_url(str(written)):
            tables["task"][name] = anchored(f"task.{name}", written, True)
    files = ["resources.neighbours", "resources.stopwords"]
    for key in [*files, "model.backbone", "resources.masked_lm", "resources.sentence_encoder"]:
        section, name = key.split(".")
        if name in tables.get(section, {}):
            written = tables[section][name]
            tables[section][name] = anchored(key, written, key in files)
            if key == "resources.neighbours" and not Path(tables[section][name]).is_file():
                tables[section][name] = (
                    keyword_among(written, PUBLISHED_TABLES) or tables[section][name]
                )
    for section in KINDS:
        for index, table in enumerate(tables[section]):
            name = "path" if table["kind"].lower() in NAME_A_MODEL else "checkpoint"
            if name in table:
                table[name] = anchored(f"{section}.{index}.{name}", table[name], False)
            if "depends_on" in table:
                key = f"{section}.{index}.depends_on"
                table["depends_on"] = anchored_files(key, table["depends_on"])
            joined = {f".with.{number}": part for number, part in enumerate(table.get("with", ()))}
            for place, part in ({"": table} | joined).items():
                for name in keys_marked(KINDS[section].get(part["kind"].lower()), "path"):
                    where = f"{section}.{index}{place}"
                    if name in part:
                        part[name] = anchored(f"{where}.{name}", part[name], True)
                    if swept := part.get("sweep", {}).get(name):
                        part["sweep"][name] = anchored_files(f"{where}.sweep.{name}", swept)
    check_fit(config := parse_config(tables, plugins))
    return config


def _override(tables: dict[str, Any], override: str) -> str:
    """Apply KEY=VALUE, and return the key with list entries given by number."""
    key, equals, text = override.partition("=")
    if not equals:
        raise UsageError('a --set has no value. Write KEY=VALUE, as in "data.sample=50".')
    try:
        value = parse_toml(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text.strip()  # the shell has taken the quotes off
    holder: Any = tables
    steps = []
    spelling: Callable[[str], str] = plain_word
    *parents, last = key.strip().split(".")
    for part in parents:
        steps.append(step := _step(holder, part, key, spelling))
        holder = holder[step] if isinstance(holder, list) else holder.setdefault(step, {})
        if isinstance(step, int):
            spelling = plugin_key if is_of_a_plugin(holder, steps[0]) else plain_word
    steps.append(step := _step(holder, last, key, spelling))
    holder[step] = value
    return ".".join(map(str, steps))


def _step(holder: Any, part: str, key: str, spelling: Callable[[str], str]) -> Any:
    """The key or list index that one part of a dotted key stands for in `holder`."""
    if isinstance(holder, dict):
        return spelling(part)
    if not isinstance(holder, list):
        raise UsageError(f'--set {key}: there is no table to hold "{part}". Shorten the key.')
    indices = {
        str(entry.get("name", entry.get("kind"))): index
        for index, entry in enumerate(holder)
        if isinstance(entry, dict)
    } | {str(index): index for index in range(len(holder))}
    called = part if part in indices else keyword_among(part, indices)
    if called is None:
        raise UsageError(f'--set {key}: no entry is called "{part}". {choices(part, indices)}')
    return indices[called]
