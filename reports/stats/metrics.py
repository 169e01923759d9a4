# FORWARD
# ruff: noqa
from textsiege.reports.flags import FAILURE_FLAGS as FAILURE_FLAGS
from textsiege.reports.results import results_table as results_table
from textsiege.reports.results import TRAINING_COLUMNS as OF_TRAINING
from textsiege.reports.results import FILTERING_COLUMNS as OF_FILTERING

UNRANKED_FLAGS = (
    *FAILURE_FLAGS,
    "guessing",
    "false-alarms",
    "no-negatives",
    "random",
    "batch",
    "not-adaptive",
    "control",
)
