# FORWARD textsiege.victims.transformer.custom_network
# ruff: noqa
from textsiege.victims.transformer.custom_network import NETWORK_KEY as NETWORK_KEY
from textsiege.victims.transformer.custom_network import OwnModel as OwnModel
from textsiege.victims.transformer.custom_network import finite as finite
