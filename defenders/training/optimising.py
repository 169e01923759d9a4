# FORWARD textsiege.defenders.training_loop
# ruff: noqa
from textsiege.defenders.training_loop import adam_w as adam_w
from textsiege.defenders.training_loop import make_schedule as schedule_of
