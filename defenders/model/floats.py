# FORWARD textsiege.victims.transformer.architectures
# ruff: noqa
from textsiege.victims.transformer.architectures import widened as widened
