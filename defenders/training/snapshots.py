# FORWARD textsiege.defenders.snapshots
# ruff: noqa
from textsiege.defenders.snapshots import MIN_SECONDS_APART as MIN_SECONDS_APART
from textsiege.defenders.snapshots import MAX_TIME_SHARE as MAX_TIME_SHARE
from textsiege.defenders.snapshots import State as State
from textsiege.defenders.snapshots import Snapshots as Snapshots
