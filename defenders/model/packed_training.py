# FORWARD textsiege.victims.transformer.packed_training
# ruff: noqa
from textsiege.victims.transformer.packed_training import PackedTraining as PackedTraining
from textsiege.victims.transformer.packed_training import is_untouched as is_untouched
from textsiege.victims.transformer.packed_training import _in_working_precision as _in_working_precision
