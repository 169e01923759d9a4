# FORWARD textsiege.victims.transformer.classifier
# ruff: noqa
from textsiege.victims.transformer.classifier import PROBE_TEXTS as TRIAL_TEXTS
from textsiege.victims.transformer.classifier import Classifier as Classifier
