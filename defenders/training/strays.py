# FORWARD textsiege.defenders.unused_parameters
# ruff: noqa
from textsiege.defenders.unused_parameters import WATCHED_STEPS as WATCHED_STEPS
from textsiege.defenders.unused_parameters import UnusedParameterCheck as StrayParameters
