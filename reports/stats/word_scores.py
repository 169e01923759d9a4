# FORWARD textsiege.reports.word_scores
# ruff: noqa
from textsiege.reports.word_scores import found_within as found_within
from textsiege.reports.word_scores import purity as purity
from textsiege.reports.word_scores import similarity as similarity
