# FORWARD textsiege.victims.transformer.packed_training
# ruff: noqa
from textsiege.victims.transformer.packed_training import LEVELS as LEVELS
from textsiege.victims.transformer.packed_training import fast_dropout as dropped
