# FORWARD textsiege.victims.transformer.transformers5
# ruff: noqa
from textsiege.victims.transformer.transformers5 import RUNS_ON_4 as RUNS_ON_4
from textsiege.victims.transformer.transformers5 import Settings as Settings
from textsiege.victims.transformer.transformers5 import MODEL_TYPES as MODEL_TYPES
from textsiege.victims.transformer.transformers5 import ONE_SIDED as ONE_SIDED
from textsiege.victims.transformer.transformers5 import PARTLY_ROTARY as PARTLY_ROTARY
from textsiege.victims.transformer.transformers5 import ORIGINAL_LENGTH as ORIGINAL_LENGTH
from textsiege.victims.transformer.transformers5 import ROPE_TYPES as ROPE_TYPES
from textsiege.victims.transformer.transformers5 import THETAS as THETAS
from textsiege.victims.transformer.transformers5 import WITH_SEGMENTS as WITH_SEGMENTS
from textsiege.victims.transformer.transformers5 import PYTHON_TOKENIZERS as PYTHON_TOKENIZERS
from textsiege.victims.transformer.transformers5 import _unreadable as _unreadable
from textsiege.victims.transformer.transformers5 import _is_from_5 as _is_from_5
from textsiege.victims.transformer.transformers5 import config_for_4 as config_for_4
from textsiege.victims.transformer.transformers5 import _translated as _translated
from textsiege.victims.transformer.transformers5 import _rope as _rope
from textsiege.victims.transformer.transformers5 import _layered_rope as _layered_rope
from textsiege.victims.transformer.transformers5 import _global_period as _global_period
from textsiege.victims.transformer.transformers5 import tied_as_in_5 as tied_as_in_5
from textsiege.victims.transformer.transformers5 import tokenizer_options_for_4 as tokenizer_options_for_4
from textsiege.victims.transformer.transformers5 import _special_tokens as _special_tokens
