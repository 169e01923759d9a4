# FORWARD textsiege.tasks.data.demo
# ruff: noqa
from textsiege.tasks.data.demo import TRAVEL_NOTES as NAME
from textsiege.tasks.data.demo import travel_notes as travel_notes
