# FORWARD textsiege.victims.transformer.packed
# ruff: noqa
from textsiege.victims.transformer.packed import HAS_WIDE_VECTORS as HAS_WIDE_VECTORS
from textsiege.victims.transformer.packed import MIN_WIDTH as MIN_WIDTH
from textsiege.victims.transformer.packed import product as product
