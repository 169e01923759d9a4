# FORWARD textsiege.defenders.training_loop
# ruff: noqa
from textsiege.defenders.training_loop import SORTED_BATCHES as SORTED_BATCHES
from textsiege.defenders.training_loop import epoch_batches as all_batches
