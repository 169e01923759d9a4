# FORWARD textsiege.tasks.data.labels
# ruff: noqa
from textsiege.tasks.data.labels import parse_number as number_in
