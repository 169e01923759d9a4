# FORWARD textsiege.defenders.training_loop
# ruff: noqa
from textsiege.defenders.training_loop import validation_losses as validation_losses
