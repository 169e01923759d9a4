# FORWARD textsiege.defenders.training_loop
# ruff: noqa
from textsiege.defenders.training_loop import LOSS as LOSS
from textsiege.defenders.training_loop import VALIDATION_ACCURACY as VALIDATION_ACCURACY
from textsiege.defenders.training_loop import STRENGTH as STRENGTH
from textsiege.defenders.training_loop import MAX_POINTS as MAX_POINTS
from textsiege.defenders.training_loop import MAX_CURVES as MAX_CURVES
from textsiege.defenders.training_loop import Curves as Curves
