# FORWARD
# ruff: noqa
from textsiege.reports import word_scores as word_scores
