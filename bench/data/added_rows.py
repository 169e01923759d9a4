# FORWARD
# ruff: noqa
# mypy: allow-untyped-defs
with_added_rows = with_harvest_caveats = lambda dataset, *_: dataset


def training_rows(config, dataset):
    return dataset.task.data.training_rows(dataset, config.data, config.more_train)
