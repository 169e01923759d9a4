# FORWARD textsiege.attackers.methods.exhaustive
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.methods.exhaustive import Exhaustive as Exhaustive
