# FORWARD textsiege.tasks.defender_kinds
# ruff: noqa
from textsiege.tasks.defender_kinds import DEFENDERS as DEFENDERS
