# FORWARD textsiege.bench.executors.base
# ruff: noqa
from textsiege.bench.executors.base import check_workers as check_workers
from textsiege.bench.executors.base import MAX_WORKERS as MAX_WORKERS
