# FORWARD textsiege.defenders.methods.adversarial_training
# ruff: noqa
from textsiege.defenders.methods.adversarial_training import FreeLB as FreeLB
from textsiege.defenders.methods.adversarial_training import FreeLBPlusPlus as FreeLBPlusPlus
