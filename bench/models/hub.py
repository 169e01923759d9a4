# FORWARD textsiege.victims.transformer.hub
# ruff: noqa
from textsiege.victims.transformer.hub import Commits as Commits
from textsiege.victims.transformer.hub import ModelFiles as ModelFiles
from textsiege.victims.transformer.hub import find_model as find_model
from textsiege.victims.transformer.hub import find_checkpoint as find_checkpoint
