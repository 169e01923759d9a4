# FORWARD textsiege.tasks.tagging.pointer
# ruff: noqa
from textsiege.tasks.tagging.pointer import END as END
from textsiege.tasks.tagging.pointer import as_choices as as_choices
from textsiege.tasks.tagging.pointer import from_choices as from_choices
