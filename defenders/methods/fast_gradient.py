# FORWARD textsiege.defenders.methods.adversarial_training
# ruff: noqa
from textsiege.defenders.methods.adversarial_training import FGM as FGM
from textsiege.defenders.methods.adversarial_training import FGSM as FGSM
