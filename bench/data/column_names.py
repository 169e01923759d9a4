# FORWARD textsiege.tasks.data.table
# ruff: noqa
from textsiege.tasks.data.table import find_columns as called
from textsiege.tasks.data.table import is_blank as is_blank
