# FORWARD textsiege.defenders.methods.normalise
# ruff: noqa
from textsiege.defenders.methods.normalise import MAX_READINGS as MOST_READINGS
from textsiege.defenders.methods.normalise import normalise as plain
