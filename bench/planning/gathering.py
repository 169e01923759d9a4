# FORWARD textsiege.bench.prepare
# ruff: noqa
from textsiege.bench.prepare import load_inputs as gather_inputs
