# FORWARD textsiege.victims.transformer.tokens
# ruff: noqa
from textsiege.victims.transformer.tokens import PART_CHARACTERS as PART_CHARACTERS
from textsiege.victims.transformer.tokens import Tokens as Tokens
from textsiege.victims.transformer.tokens import Batch as Batch
from textsiege.victims.transformer.tokens import in_parts as in_parts
from textsiege.victims.transformer.tokens import tokenise as tokenise
from textsiege.victims.transformer.tokens import collate as collate
