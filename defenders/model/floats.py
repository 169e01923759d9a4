# FORWARD textsiege.victims.transformer.architectures
# ruff: noqa
from textsiege.victims.transformer.architectures import to_max_precision as widened
