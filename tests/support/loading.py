"""Load data as a run would, and follow the options that a message names."""

import re
import shlex
from pathlib import Path

import pytest

from textsiege.bench.config.loading import config_from_tables
from textsiege.core.errors import UsageError
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.dataset import DataRequest

LONG = "one two three four five"
STRAY = "the poster is mostly dark blue"
CLEAN = [
    ("the plot moves at a fine pace", "up"),
    ("its jokes fall flat every single time", "down"),
    ("a warm and clever little film", "up"),
    ("two hours that I want back", "down"),
    ("her acting lifts the whole story", "up"),
    ("nobody here seems to care much", "down"),
    ("we left the cinema still smiling", "up"),
    ("even the music is a bore", "down"),
]
OUTPUTS = ("down", "up")
EXPECTED = [(text, OUTPUTS.index(label)) for text, label in CLEAN]


def lines(form, rows=CLEAN):
    return "".join(
        form.format(text=text, label=label, number=int(label == "up")) + "\n"
        for text, label in rows
    )


TABLE = "text,label\n" + lines("{text},{label}")
NUMBERS = "text,label\n" + lines("{text},{number}")


def written(tmp_path, text, name="data.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def load(checkpoint=("no", "yes"), trains=False, warn=print, **keys):
    request = DataRequest(
        DataConfig(**_with_str_paths(keys)), trains=trains, model_classes=checkpoint, warn=warn
    )
    return Classification().data.load(request)


def with_warnings(path, **keys):
    warnings = []
    return load(test=path, warn=warnings.append, **keys), " ".join(warnings)


def load_config(config, warn=print, **request):
    request = {"trains": config.trains, "warn": warn} | request
    return config.task.data.load(
        DataRequest(config.data, config.more_train, config.test_sets, **request)
    )


def configured(data, options=(), outputs=OUTPUTS, warn=print, test_sets=()):
    tables = {"data": _with_str_paths(data), "defenders": ["baseline"], "attacks": ["pwws"]}
    config = config_from_tables(tables | {"test_sets": list(test_sets)}, Path.cwd(), options)
    return load_config(config, warn, trains="train" in data, model_classes=outputs)


def _with_str_paths(keys):
    return {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()}


def refusal(data, options=(), **settings):
    with pytest.raises(UsageError) as refused:
        configured(data, options, **settings)
    return refused.value


def options_in(message):
    options = re.findall(r"""--set ('[^']*'|"[^"]*"|\S*\w)""", str(message))
    return [shlex.split(option)[0] for option in options]


def pairs_of(split):
    return [(example.text, example.label) for example in split]


def as_outputs(dataset, outputs=OUTPUTS):
    """Each test text, with the output of the model that is right for it."""
    columns = dataset.classes.columns_of(outputs, "the model") or range(len(outputs))
    return [(example.text, columns[example.label]) for example in dataset.test]
