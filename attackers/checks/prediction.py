# FORWARD textsiege.attackers.queries
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.queries import PredictionChecker as PredictionChecker
from textsiege.attackers.queries import seed_from as seed_from
