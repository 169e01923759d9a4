# FORWARD textsiege.victims.transformer.adapters
# ruff: noqa
from textsiege.victims.transformer.adapters import ADAPTER_WEIGHTS as ADAPTER_WEIGHTS
from textsiege.victims.transformer.adapters import MERGED_KINDS as MERGED_KINDS
from textsiege.victims.transformer.adapters import PROMPT_KINDS as PROMPT_KINDS
from textsiege.victims.transformer.adapters import LAST_LAYERS as LAST_LAYERS
from textsiege.victims.transformer.adapters import IN_MEMORY as IN_MEMORY
from textsiege.victims.transformer.adapters import Adapter as Adapter
from textsiege.core.model_folders import ADAPTER_CONFIG as ADAPTER_CONFIG
