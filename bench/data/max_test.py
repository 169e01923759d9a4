# FORWARD
# ruff: noqa
# mypy: allow-untyped-defs
with_max_test = lambda dataset, *_: dataset
default_max_test = lambda dataset: dataset.max_test
