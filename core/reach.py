# FORWARD textsiege.core.truncation
# ruff: noqa
from textsiege.core.truncation import TruncationWindow as Reach
from textsiege.core.truncation import truncation_of as reach_of
