# FORWARD textsiege.victims.transformer.packed
# ruff: noqa
from textsiege.victims.transformer.packed import MIN_ROWS as MIN_ROWS
from textsiege.victims.transformer.packed import Noise as Noise
from textsiege.victims.transformer.packed import at_least_min_rows as at_least_min_rows
from textsiege.victims.transformer.packed import pads_attention as pads_attention
from textsiege.victims.transformer.packed import Pack as Pack
from textsiege.victims.transformer.packed import PackedEncoder as PackedEncoder
from textsiege.victims.transformer.packed import PackedStates as PackedStates
from textsiege.victims.transformer.packed import packed_states as packed_states
