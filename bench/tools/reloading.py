# FORWARD textsiege.bench.specs.registry
# ruff: noqa
from textsiege.bench.specs.registry import load_stored_victim as reloaded
