# FORWARD textsiege.attackers.methods.recipes
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS as GREEDY_ATTACKS
