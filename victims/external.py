# FORWARD textsiege.victims.settings
# ruff: noqa
from textsiege.victims.settings import ScoreKind as ScoreKind
from textsiege.victims.settings import ReadyMade as ReadyMade
from textsiege.victims.settings import Checkpoint as Checkpoint
from textsiege.victims.settings import Deployed as Deployed
from textsiege.victims.settings import BlackBox as BlackBox
from textsiege.victims.settings import Function as Function
from textsiege.victims.settings import _scores_of_margins as _scores_of_margins
from textsiege.victims.settings import _labels_of_pipeline as _labels_of_pipeline
from textsiege.victims.settings import _scores_of_pipeline as _scores_of_pipeline
