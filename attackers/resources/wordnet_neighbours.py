# FORWARD textsiege.attackers.resources.wordnet
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.resources.wordnet import wordnet_neighbours as wordnet_neighbours
