# FORWARD textsiege.victims.transformer.tokens
# ruff: noqa
from textsiege.victims.transformer.tokens import tokenise_whole_words as tokenise_whole_words
