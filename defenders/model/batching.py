# FORWARD textsiege.victims.transformer.batching
# ruff: noqa
from textsiege.victims.transformer.batching import Item as Item
from textsiege.victims.transformer.batching import Result as Result
from textsiege.victims.transformer.batching import MAX_TOKENS as MAX_TOKENS
from textsiege.victims.transformer.batching import RECOVERY as RECOVERY
from textsiege.victims.transformer.batching import TokenBudget as TokenBudget
from textsiege.victims.transformer.batching import score_with_cache as scored_once
