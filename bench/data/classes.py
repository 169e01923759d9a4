# FORWARD textsiege.tasks.data.classes
# ruff: noqa
from textsiege.tasks.data.classes import Classes as Classes
