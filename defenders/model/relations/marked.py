# FORWARD textsiege.tasks.classification.relations
# ruff: noqa
from textsiege.tasks.classification.relations import MarkedClassifier as MarkedClassifier
MARKERS_KEY = "textsiege_markers"
