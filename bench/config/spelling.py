# FORWARD textsiege.bench.config.loading
# ruff: noqa
from textsiege.bench.config.loading import normalise_keys as respelt
