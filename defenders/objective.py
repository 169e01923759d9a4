# FORWARD textsiege.defenders.step
# ruff: noqa
from textsiege.defenders.step import Objective as Objective
