# FORWARD textsiege.bench.training.artifacts
# ruff: noqa
from textsiege.bench.training.artifacts import ATTACKED_TOGETHER as ATTACKED_TOGETHER
from textsiege.bench.training.artifacts import AdversarialTextsBuilder as AdversarialTextsMaker
from textsiege.bench.training.artifacts import examples_to_attack as to_attack
