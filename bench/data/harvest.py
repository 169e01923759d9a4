# FORWARD textsiege.tasks.data.dataset
# ruff: noqa
from textsiege.tasks.data.dataset import Provenance as Harvest
