# FORWARD textsiege.bench.training.models
# ruff: noqa
from textsiege.bench.training.models import ENDLESS_EPOCHS as ENDLESS_EPOCHS
from textsiege.bench.training.models import ModelBuilder as ModelMaker
from textsiege.bench.training.models import dry_run_examples as timed_examples
