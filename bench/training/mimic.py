# FORWARD textsiege.bench.training.artifacts
# ruff: noqa
from textsiege.bench.training.artifacts import MimicBuilder as MimicMaker
