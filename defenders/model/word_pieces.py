# FORWARD textsiege.victims.transformer.tokens
# ruff: noqa
from textsiege.victims.transformer.tokens import MAX_WORDS as MAX_WORDS
from textsiege.victims.transformer.tokens import MAX_WORD_CHARACTERS as MAX_WORD_CHARACTERS
from textsiege.victims.transformer.tokens import _CLASSES as _CLASSES
from textsiege.victims.transformer.tokens import _STEPS as _STEPS
from textsiege.victims.transformer.tokens import _memories as _memories
from textsiege.victims.transformer.tokens import ids_by_word as ids_by_word
from textsiege.victims.transformer.tokens import _memory as _memory
from textsiege.victims.transformer.tokens import _reads_word_by_word as _reads_word_by_word
