# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.methods.recipes import Attack as Attack
from textsiege.attackers.method import AttackMethod as AttackMethod
from textsiege.attackers.methods.word_swap import checked_candidates as checked_candidates
Recipe = AttackMethod | Attack
