# FORWARD textsiege.bench.pipeline.run
# ruff: noqa
from textsiege.bench.pipeline.run import run_pipeline as complete_run
