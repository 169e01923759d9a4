# FORWARD textsiege.bench.training.artifacts
# ruff: noqa
from textsiege.bench.training.artifacts import COMPARED_WORDS as COMPARED_WORDS
from textsiege.bench.training.artifacts import ATTACK_CANDIDATES as ATTACK_CANDIDATES
from textsiege.bench.training.artifacts import MIN_SHARED as MIN_SHARED
from textsiege.bench.training.artifacts import SynonymTableBuilder as SynonymTableMaker
