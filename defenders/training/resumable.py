# FORWARD textsiege.defenders.snapshots
# ruff: noqa
from textsiege.defenders.snapshots import TrainingState as Resumable
