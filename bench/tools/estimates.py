# FORWARD textsiege.bench.commands.estimates
# ruff: noqa
from textsiege.bench.commands.estimates import TIMED_SEARCHES as TIMED_SEARCHES
from textsiege.bench.commands.estimates import TIMED_WORDS as TIMED_WORDS
from textsiege.bench.commands.estimates import SECONDS_FOR_A_TIMED_SEARCH as SECONDS_FOR_A_TIMED_SEARCH
from textsiege.bench.commands.estimates import _Unbreakable as _Unbreakable
from textsiege.bench.commands.estimates import _UnbreakableTagger as _UnbreakableTagger
from textsiege.bench.commands.estimates import Estimator as Estimator
