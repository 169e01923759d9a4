# FORWARD textsiege.victims.transformer.loading
# ruff: noqa
from textsiege.victims.transformer.loading import TRAINABLE_TYPES as TRAINABLE_TYPES
from textsiege.victims.transformer.loading import INNER_MODEL as INNER_MODEL
from textsiege.victims.transformer.loading import TOKENIZER_FILES as TOKENIZER_FILES
from textsiege.victims.transformer.loading import read_config as read_config
from textsiege.victims.transformer.loading import read_weights as read_weights
from textsiege.victims.transformer.loading import has_tokenizer as has_tokenizer
from textsiege.victims.transformer.loading import read_tokenizer as read_tokenizer
from textsiege.victims.transformer.loading import read_adapted as read_adapted
