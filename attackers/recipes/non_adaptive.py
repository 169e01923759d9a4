# FORWARD textsiege.attackers.methods.non_adaptive
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.methods.non_adaptive import Transfer as Transfer
from textsiege.attackers.methods.non_adaptive import Typos as Typos
