# FORWARD textsiege.tasks.tagging.networks
# ruff: noqa
from textsiege.tasks.tagging.networks import TransformerTagger as TransformerTagger
