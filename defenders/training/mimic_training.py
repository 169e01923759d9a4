# FORWARD textsiege.defenders.methods.love_training
# ruff: noqa
from textsiege.defenders.methods.love_training import ANCHORS as ANCHORS
from textsiege.defenders.methods.love_training import NEGATIVES as NEGATIVES
from textsiege.defenders.methods.love_training import TYPO_SHARE as TYPO_SHARE
from textsiege.defenders.methods.love_training import TEMPERATURE as TEMPERATURE
from textsiege.defenders.methods.love_training import MAX_LOOKALIKES as MAX_LOOKALIKES
from textsiege.defenders.methods.love_training import MAX_STRETCH as MAX_STRETCH
from textsiege.defenders.methods.love_training import train_mimic as train_mimic
from textsiege.defenders.methods.love_training import hard_negatives as hard_negatives
from textsiege.defenders.methods.love_training import contrastive_loss as contrastive_loss
