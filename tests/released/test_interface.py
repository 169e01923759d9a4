"""The released Python names, flags and config keys. interface.json only ever grows."""

import inspect
import json
from argparse import _SubParsersAction
from dataclasses import fields
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

import pytest

from support.steps import new_classifier, new_step
from textsiege.bench.cli import main
from textsiege.bench.cli.arguments import make_parser
from textsiege.bench.cli.listing import catalogue
from textsiege.bench.config.schema import parse_config

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


def parameters_of(name):
    return [
        [
            each.name,
            each.kind.name,
            "required" if each.default is each.empty else repr(each.default),
        ]
        for each in inspect.signature(resolve_name(name)).parameters.values()
    ]


def options_by_command():
    [commands] = [each for each in make_parser()._actions if isinstance(each, _SubParsersAction)]
    return {
        command: {
            name: repr(action.default)
            for action in parser._actions
            for name in action.option_strings or [action.dest]
        }
        for command, parser in commands.choices.items()
    }


def config_defaults():
    config = parse_config(
        {
            "data": {},
            "defenders": [{"kind": "baseline"}],
            "attacks": [{"kind": "pwws"}],
            "test_sets": [{"name": "hard", "test": "hard.csv"}],
        }
    )
    tables = config.resolved()
    found = {"": {key: tables[key] for key in ("seeds", "precision", "timeout")}}
    found |= {name: tables[name] for name in ("data", "model", "threat", "resources")}
    found["test_sets"] = tables["test_sets"][0]
    for section, kinds in catalogue().items():
        found |= {f"{section}.{kind}": entry["parameters"] for kind, entry in kinds.items()}
    return json.loads(json.dumps(found))


@pytest.mark.parametrize("module", RELEASED["exports"])
def test_a_package_keeps_its_names(module):
    package = import_module(module)
    for name in RELEASED["exports"][module]:
        assert name in package.__all__
        assert getattr(package, name).__name__ == name


@pytest.mark.parametrize("name", RELEASED["functions"])
def test_a_function_keeps_its_parameters_and_gains_only_optional_ones(name):
    released, current = RELEASED["functions"][name], parameters_of(name)
    assert current[: len(released)] == released
    assert all(default != "required" for _, _, default in current[len(released) :])


def test_a_step_and_the_results_keep_their_attributes(backbones):
    step = new_step(new_classifier(backbones["bert"]))
    assert [name for name in RELEASED["step"] if not hasattr(step, name)] == []
    results = resolve_name("textsiege.bench:Results")
    assert [each.name for each in fields(results)][:3] == ["table", "records", "folder"]
    assert issubclass(resolve_name("textsiege.bench:UsageError"), ValueError)


@pytest.mark.parametrize("command", RELEASED["options"])
def test_a_command_keeps_its_options_and_their_defaults(command):
    assert RELEASED["options"][command].items() <= options_by_command()[command].items()


@pytest.mark.parametrize("table", RELEASED["config"])
def test_a_table_keeps_its_keys_and_their_defaults(table):
    current = config_defaults()[table]
    assert {key: current[key] for key in RELEASED["config"][table]} == RELEASED["config"][table]


def test_installed_scripts_still_find_main():
    assert resolve_name("textsiege.bench.cli:main") is main
    assert [each.load() for each in entry_points(group="console_scripts", name="textsiege")] == [
        main
    ]
