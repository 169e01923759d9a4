# FORWARD textsiege.tasks.tagging.networks
# ruff: noqa
from textsiege.tasks.tagging.networks import MAX_CACHED as MAX_REMEMBERED
from textsiege.tasks.tagging.networks import word_rows as word_rows
from textsiege.tasks.tagging.networks import windows as windows
