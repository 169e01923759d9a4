# FORWARD
# ruff: noqa
# mypy: allow-untyped-defs
from textsiege.bench.data.unused_keys import load


def load_tagged(config, emits_tags, warn):
    return load(config.data, warn, config.task, emits_tags=emits_tags)


def first_sentences(dataset):
    return dataset.task.data.describe(dataset)[1:]


def check_types(dataset, *others):
    dataset.task.data.match_outputs(dataset, *others)
