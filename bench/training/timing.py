# FORWARD textsiege.bench.training.builder
# ruff: noqa
from textsiege.bench.training.builder import SECONDS_TO_TIME as SECONDS_TO_TIME
from textsiege.bench.training.builder import MIN_UPDATES as MIN_UPDATES
from textsiege.bench.training.builder import SHARE_IF_FRAGILE as SHARE_IF_FRAGILE
from textsiege.bench.training.builder import time_updates as time_updates
