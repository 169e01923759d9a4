# FORWARD textsiege.bench.specs.transformer
# ruff: noqa
from textsiege.bench.specs.transformer import checkpoint_warnings as doubts_about
