"""A dataclass's fields as config keys, and the JSON Schema that is made from them."""

import json
import tomllib
import traceback
from dataclasses import dataclass, field
from typing import Any, Literal

import jsonschema
import pytest

from support.errors import refused
from support.paths import ROOT
from textsiege.attackers.threats import Threat
from textsiege.bench.cli import main
from textsiege.bench.config.entries import KINDS, parse_entries
from textsiege.bench.config.json_schema import json_schema
from textsiege.bench.config.validation import config_fields, from_table, type_of
from textsiege.defenders.base import Training
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.registry import TASKS


@dataclass(frozen=True)
class Settings:
    rate: float = field(default=0.5, metadata={"above": 0, "max": 1})
    sizes: tuple[int, ...] = field(default=(1,), metadata={"min": 1})
    modes: list[Literal["fast", "slow"]] | None = None
    model_config: dict[str, int] | None = None  # a name that pydantic's models reserve
    either: int | str = 0
    unresolved: "OnlyForTypeCheckers | None" = None  # noqa: F821
    classes: int = field(default=2, metadata={"from_data": True})


def test_values_take_their_field_s_type():
    table = {"rate": 1, "sizes": [2, "3"], "modes": "FAST", "model_config": {"a": 1}}
    settings = from_table(Settings, table | {"either": "1", "unresolved": [1]}, "mine")
    assert settings == Settings(1.0, (2, 3), ["fast"], {"a": 1}, "1", [1])
    assert type(settings.rate) is float  # or 1 and 1.0 would have two fingerprints


@pytest.mark.parametrize(
    ("table", "code", "named"),
    [
        ({"rate": 0}, "out-of-range", "mine.rate"),
        ({"rate": True}, "wrong-type", "mine.rate"),
        ({"rate": 10**400}, "wrong-type", "mine.rate"),
        ({"sizes": [1, 0]}, "out-of-range", "mine.sizes.1"),
        ({"sizes": [True]}, "wrong-type", "mine.sizes.0"),
        ({"sizes": {"a": 1}}, "wrong-type", "mine.sizes"),
        ({"modes": ["fats"]}, "unknown-choice", 'mean "fast"'),
        ({"classes": 3}, "unknown-key", "mine.classes"),
        ({"either": {1}}, "bad-settings", "mine"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_value_is_refused_by_its_key(table, code, named):
    with refused(code, named):
        from_table(Settings, table, "mine")


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"url": "SECRET"}, "bad-settings"),
        ({"url": ["SECRET"]}, "wrong-type"),
        ({"headers_from_env": "[Key=SECRET]"}, "wrong-type"),
        ({"headers_from_env": [{"Key": "SECRET"}]}, "wrong-type"),
        ({"headers": ["Key=SECRET"]}, "unknown-key"),
        ({"model": {"url": "SECRET"}}, "wrong-type"),
        ({"sweep": {"headers_from_env": [["Key=SECRET"]]}}, "bad-sweep"),
    ],
)
def test_no_error_shows_a_secret(keys, code):
    with refused(code) as caught:
        parse_entries([{"kind": "http", "url": "http://host/?key=SECRET"} | keys], "defenders")
    assert "SECRET" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_the_type_of_every_built_in_key_is_checked():
    classes = [*KINDS["defenders"].values(), *KINDS["attacks"].values(), *TASKS.values()]
    classes += [Training, Threat, DataConfig]
    keys = [(cls, key) for cls in classes for key in config_fields(cls)]
    assert [each for each in keys if type_of(*each) is Any] == []


@pytest.fixture(scope="module")
def editor():
    return jsonschema.Draft202012Validator(json_schema())


def test_the_command_prints_a_valid_schema(capsys):
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["$defs"]["pgd"]["properties"]["steps"]["default"] == 5


def test_the_schema_accepts_the_shipped_configs(editor):
    for path in [*ROOT.glob("examples/*.toml"), *ROOT.glob("studies/*/*.toml")]:
        assert editor.is_valid(tomllib.loads(path.read_text("utf-8"))), path


@pytest.mark.parametrize(
    "mistake",
    [
        {"model": {"epohcs": 1}},
        {"model": {"epochs": 0}},
        {"defenders": [{"kind": "pgd", "mimic": "love"}]},
        {"attacks": [{"kind": "bae", "mode": "delete"}]},
        {"task": {"kind": "tagging", "positive": "spam"}},
    ],
    ids=str,
)
def test_the_schema_refuses_a_mistake(mistake, editor):
    tables = {"data": {}, "defenders": [{"kind": "mine:Own", "size": 1}], "attacks": ["pwws"]}
    assert editor.is_valid(tables) and not editor.is_valid(tables | mistake)
