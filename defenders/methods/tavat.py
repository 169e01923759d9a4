# FORWARD textsiege.defenders.methods.adversarial_training
# ruff: noqa
from textsiege.defenders.methods.adversarial_training import TAVAT as TAVAT
from textsiege.defenders.methods.adversarial_training import favour_largest_token as favour_largest_token
