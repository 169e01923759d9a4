# FORWARD textsiege.victims.transformer.tokens
# ruff: noqa
from textsiege.victims.transformer.tokens import whole_words as whole_words
