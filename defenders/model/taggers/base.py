# FORWARD textsiege.tasks.tagging.networks
# ruff: noqa
from textsiege.tasks.tagging.networks import Tagger as Tagger
