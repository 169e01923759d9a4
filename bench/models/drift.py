# FORWARD textsiege.victims.drift
# ruff: noqa
from textsiege.victims.drift import LOGIT_TOLERANCE as LOGIT_TOLERANCE
from textsiege.victims.drift import PROBABILITY_TOLERANCE as PROBABILITY_TOLERANCE
from textsiege.victims.drift import REPEATS as REPEATS
from textsiege.victims.drift import MOST_REPEATED as MOST_REPEATED
from textsiege.victims.drift import CANARY_SOURCES as CANARY_SOURCES
from textsiege.victims.drift import CANARY_CHARACTERS as CANARY_CHARACTERS
from textsiege.victims.drift import Drift as Drift
from textsiege.victims.drift import Item as Item
from textsiege.victims.drift import Success as Success
from textsiege.victims.drift import DriftCheck as DriftCheck
from textsiege.victims.drift import canaries as canaries
from textsiege.victims.drift import evenly as evenly
