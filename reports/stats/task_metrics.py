# FORWARD
# ruff: noqa
from textsiege.reports.predictions import clean_figures as clean_figures
from textsiege.reports.predictions import score_figures as main_figures
