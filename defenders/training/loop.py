# FORWARD textsiege.defenders.training_loop
# ruff: noqa
from textsiege.defenders.training_loop import MAX_GRADIENT_NORM as MAX_GRADIENT_NORM
from textsiege.defenders.training_loop import train as train
from textsiege.defenders.training_loop import prepare_training as starting_point
