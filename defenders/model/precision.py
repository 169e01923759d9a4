# FORWARD textsiege.victims.transformer.precision
# ruff: noqa
from textsiege.victims.transformer.precision import WEIGHT_LEVELS as WEIGHT_LEVELS
from textsiege.victims.transformer.precision import INPUT_LEVELS as INPUT_LEVELS
from textsiege.victims.transformer.precision import INPUT_ZERO as INPUT_ZERO
from textsiege.victims.transformer.precision import IN_FLOAT32 as IN_FLOAT32
from textsiege.victims.transformer.precision import Int8Linear as Int8Linear
from textsiege.victims.transformer.precision import low_precision_copy as in_low_precision
from textsiege.victims.transformer.precision import check_int8 as check_int8
