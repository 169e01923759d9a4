# FORWARD textsiege.victims.transformer.custom_network
# ruff: noqa
from textsiege.victims.transformer.custom_network import load_bare_backbone as bare_backbone
from textsiege.victims.transformer.custom_network import CustomNetworkOnBackbone as OwnModelOnBackbone
from textsiege.victims.transformer.tokens import piece_ids as piece_ids
from textsiege.victims.transformer.custom_network import mean_rows as mean_rows
