# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.methods.recipes import External as External
from textsiege.attackers.methods.name_swap import NameSwap as NameSwap
