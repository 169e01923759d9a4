# FORWARD textsiege.defenders.methods.adversarial_training
# ruff: noqa
from textsiege.defenders.methods.adversarial_training import FreeAT as FreeAT
