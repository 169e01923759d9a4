# FORWARD textsiege.defenders.methods.smoothing
# ruff: noqa
from textsiege.defenders.methods.smoothing import SAFER as SAFER
