# FORWARD
# ruff: noqa
# mypy: allow-untyped-defs
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.dataset import DataRequest

LAST = [None]


def check_keys(config, warn):
    LAST[0] = config


def load(data, warn, task, **keys):
    if (config := LAST[0]) and config.data is data:
        keys |= dict(more_train=config.more_train, test_sets=config.test_sets, trains=config.trains)
        keys["has_server"] = any(entry.is_served for entry in config.defenders)
        keys["has_label_noise"] = any(entry.label_noise for entry in config.defenders)
    return (task or Classification()).data.load(DataRequest(data, warn=warn, **keys))
