# FORWARD textsiege.tasks.classification.relations
# ruff: noqa
from textsiege.tasks.classification.relations import SMOOTHING as SMOOTHING
from textsiege.tasks.classification.relations import CountModel as CountModel
