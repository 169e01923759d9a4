# FORWARD textsiege.tasks.data.labels
# ruff: noqa
from textsiege.tasks.data.labels import label_text as label_text
