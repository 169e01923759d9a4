# FORWARD textsiege.victims.transformer.packed_training
# ruff: noqa
from textsiege.victims.transformer.packed_training import PackedTraining as PackedTraining
from textsiege.victims.transformer.packed_training import has_no_hooks as is_untouched
