# FORWARD textsiege.tasks.data.classes
# ruff: noqa
from textsiege.tasks.data.classes import is_named as is_named
