"""Load data through a config and its options, and follow the options that a message names."""

import re
import shlex
from pathlib import Path

import pytest

from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.data.dataset import load_dataset
from textsiege.bench.data.further_sets import with_test_set
from textsiege.core.errors import UsageError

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


def options_in(message):
    options = re.findall(r"""--set ('[^']*'|"[^"]*"|\S*\w)""", str(message))
    return [shlex.split(option)[0] for option in options]


def configured(data, options=(), outputs=OUTPUTS, warn=print, test_sets=()):
    data = {key: str(value) if isinstance(value, Path) else value for key, value in data.items()}
    tables = {"data": data, "defenders": ["baseline"], "attacks": ["pwws"]}
    config = config_from_tables(tables | {"test_sets": list(test_sets)}, Path.cwd(), options)
    dataset = load_dataset(config.data, "train" in data, outputs, warn)
    for test_set in config.test_sets:
        dataset = with_test_set(dataset, test_set, warn)
    return dataset


def refusal(data, options=(), **settings):
    with pytest.raises(UsageError) as refused:
        configured(data, options, **settings)
    return str(refused.value)


def as_outputs(dataset, outputs=OUTPUTS):
    """Each test text, with the output of the model that is right for it."""
    columns = dataset.classes.columns_of(outputs, "the model") or range(len(outputs))
    return [(example.text, columns[example.label]) for example in dataset.test]
