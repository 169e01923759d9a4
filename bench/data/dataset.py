# FORWARD textsiege.tasks.data.dataset
# ruff: noqa
from textsiege.tasks.data.dataset import Dataset as Dataset
from textsiege.tasks.data.dataset import PROBES as PROBES
from textsiege.tasks.data.dataset import example_id as example_id
from textsiege.tasks.data.dataset import dataset_name as dataset_name


def load_dataset(data, trains, classes, warn, task=None, swaps_names=False):  # type: ignore
    from textsiege.bench.data.unused_keys import load

    return load(data, warn, task, trains=trains, model_classes=classes, swaps_names=swaps_names)
