# FORWARD
# ruff: noqa
# mypy: allow-untyped-defs
from textsiege.bench.data.unused_keys import load


def load_linked(config, learns, warn):
    return load(config.data, warn, config.task, needs_labels=learns)
