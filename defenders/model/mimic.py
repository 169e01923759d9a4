# FORWARD textsiege.victims.transformer.add_ons
# ruff: noqa
from textsiege.victims.transformer.add_ons import MAX_CHARACTERS as MAX_CHARACTERS
from textsiege.victims.transformer.add_ons import MAX_CACHED_WORDS as MAX_CACHED_WORDS
from textsiege.victims.transformer.add_ons import KEEPS_CASE as KEEPS_CASE
from textsiege.victims.transformer.add_ons import normalised_spelling as as_read
from textsiege.victims.transformer.add_ons import Mimic as Mimic
