# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.method import constraint_for as fence_for
