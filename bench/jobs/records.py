# FORWARD textsiege.bench.shards
# ruff: noqa
from textsiege.bench.shards import seed_of as seed_of
