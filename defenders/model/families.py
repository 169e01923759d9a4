# FORWARD textsiege.victims.transformer.architectures
# ruff: noqa
from textsiege.victims.transformer.architectures import UNSTATED_POSITIONS as UNSTATED_POSITIONS
from textsiege.victims.transformer.architectures import NO_TOKEN as NO_TOKEN
from textsiege.victims.transformer.architectures import max_tokens as most_tokens
from textsiege.victims.transformer.architectures import can_share_a_batch as can_share_a_batch
from textsiege.victims.transformer.architectures import temporary_pad_token as knowing_nothing_is_padded
from textsiege.victims.transformer.architectures import needs_ids as needs_ids
from textsiege.victims.transformer.architectures import add_to_embeddings as adding_to_embeddings
