# FORWARD textsiege.victims.scores
# ruff: noqa
from textsiege.victims.scores import SMALLEST_PROBABILITY as SMALLEST_PROBABILITY
from textsiege.victims.scores import ROUNDED_SUM as ROUNDED_SUM
from textsiege.victims.scores import LARGEST_LOGIT as LARGEST_LOGIT
from textsiege.victims.scores import _UNNAMED as _UNNAMED
from textsiege.victims.scores import _SHOWN as _SHOWN
from textsiege.victims.scores import Kind as Kind
from textsiege.victims.scores import Columns as Columns
from textsiege.victims.scores import ScoreReader as ScoreReader
from textsiege.victims.scores import _numbers as _numbers
from textsiege.victims.scores import _have_one_sum as _have_one_sum
from textsiege.victims.scores import _log as _log
from textsiege.victims.scores import _row as _row
