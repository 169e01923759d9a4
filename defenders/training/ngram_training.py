# FORWARD textsiege.defenders.methods.love_training
# ruff: noqa
from textsiege.defenders.methods.love_training import TYPO_SHARE as TYPO_SHARE
from textsiege.defenders.methods.love_training import TEMPERATURE as TEMPERATURE
from textsiege.defenders.methods.love_training import CLOSENESS_WEIGHT as CLOSENESS_WEIGHT
