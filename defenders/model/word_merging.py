# FORWARD textsiege.victims.transformer.tokens
# ruff: noqa
from textsiege.victims.transformer.tokens import _Position as _Position
from textsiege.victims.transformer.tokens import tokenise_whole_words as tokenise_whole_words
from textsiege.victims.transformer.tokens import _merged as _merged
from textsiege.victims.transformer.tokens import _truncated as _truncated
