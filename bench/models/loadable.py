# FORWARD textsiege.bench.specs.base
# ruff: noqa
from textsiege.bench.specs.base import VictimSpec as Loadable
