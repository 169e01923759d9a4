# FORWARD textsiege.victims.transformer.tokens
# ruff: noqa
from textsiege.victims.transformer.tokens import MAX_WORDS as MAX_WORDS
from textsiege.victims.transformer.tokens import MAX_WORD_CHARACTERS as MAX_WORD_CHARACTERS
from textsiege.victims.transformer.tokens import ids_from_word_cache as ids_by_word
