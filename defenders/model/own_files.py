# FORWARD
# ruff: noqa
from textsiege.defenders.model.heads import SEQUENCE, WORDS
NETWORKS = {each.kind: each for each in SEQUENCE + WORDS}
