# FORWARD textsiege.attackers.resources.wordnet
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.resources.wordnet import universal_tag as universal_tag
from textsiege.attackers.resources.wordnet import penn_tag as penn_tag
