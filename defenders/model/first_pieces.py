# FORWARD textsiege.victims.transformer.classifier
# ruff: noqa
from textsiege.victims.transformer.classifier import TokenLevelClassifier as AtFirsts
