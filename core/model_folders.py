# FORWARD textsiege.victims.transformer.safe_loading
# ruff: noqa
from textsiege.victims.transformer.safe_loading import ADAPTER_CONFIG as ADAPTER_CONFIG
from textsiege.victims.transformer.safe_loading import SHARD_INDEX as SHARD_INDEX
from textsiege.victims.transformer.safe_loading import WEIGHTS_OPTIONS as WEIGHTS_OPTIONS
from textsiege.victims.transformer.safe_loading import readable_config as readable_config
from textsiege.victims.transformer.safe_loading import readable_weights as readable_weights
from textsiege.victims.transformer.safe_loading import missing_weights as missing_weights
from textsiege.victims.transformer.safe_loading import tokenizer_options as tokenizer_options
