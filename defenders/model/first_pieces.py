# FORWARD textsiege.victims.transformer.classifier
# ruff: noqa
from textsiege.victims.transformer.classifier import AtFirsts as AtFirsts
from textsiege.victims.transformer.classifier import _places as _places
