# FORWARD textsiege.victims.errors
# ruff: noqa
from textsiege.victims.errors import ModelError as ModelError
