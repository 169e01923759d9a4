# FORWARD textsiege.victims.transformer.add_ons
# ruff: noqa
from textsiege.victims.transformer.add_ons import HIDDEN_WIDTH as HIDDEN_WIDTH
from textsiege.victims.transformer.add_ons import Prefix as Prefix
from textsiege.victims.transformer.add_ons import LearnedPrefix as LearnedPrefix
from textsiege.victims.transformer.add_ons import StoredPrefix as StoredPrefix
from textsiege.victims.transformer.add_ons import attend_to_prefix as attending_to
