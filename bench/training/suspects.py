# FORWARD textsiege.bench.training.models
# ruff: noqa
from textsiege.bench.training.models import with_row_numbers as with_places
