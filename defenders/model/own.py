# FORWARD textsiege.victims.transformer.custom_network
# ruff: noqa
from textsiege.victims.transformer.loading import NETWORK_KEY as NETWORK_KEY
from textsiege.victims.transformer.custom_network import CustomNetwork as OwnModel
from textsiege.victims.transformer.batching import to_finite_array as finite
