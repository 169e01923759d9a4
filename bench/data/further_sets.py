# FORWARD
# ruff: noqa
# mypy: allow-untyped-defs
with_test_set = lambda dataset, *_: dataset
