# FORWARD textsiege.victims.transformer.adapters
# ruff: noqa
from textsiege.victims.transformer.adapters import ADAPTER_WEIGHTS as ADAPTER_WEIGHTS
from textsiege.victims.transformer.adapters import MERGED_KINDS as MERGED_KINDS
from textsiege.victims.transformer.adapters import PROMPT_KINDS as PROMPT_KINDS
from textsiege.victims.transformer.adapters import LAST_LAYERS as LAST_LAYERS
from textsiege.victims.transformer.adapters import IN_MEMORY as IN_MEMORY
from textsiege.victims.transformer.adapters import Adapter as Adapter
from textsiege.victims.transformer.adapters import _imported_peft as _imported_peft
from textsiege.victims.transformer.adapters import _checked_settings as _checked_settings
from textsiege.victims.transformer.adapters import _plain_name as _plain_name
from textsiege.victims.transformer.adapters import _merged as _merged
from textsiege.core.model_folders import ADAPTER_CONFIG as ADAPTER_CONFIG
