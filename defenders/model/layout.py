# FORWARD textsiege.victims.transformer.packed_training
# ruff: noqa
from textsiege.victims.transformer.packed_training import ROW_MULTIPLE as ROW_MULTIPLE
from textsiege.victims.transformer.packed_training import LENGTH_MULTIPLE as LENGTH_MULTIPLE
from textsiege.victims.transformer.packed_training import GROUP_TEXTS as GROUP_TEXTS
from textsiege.victims.transformer.packed_training import Group as Group
from textsiege.victims.transformer.packed_training import Layout as Layout
