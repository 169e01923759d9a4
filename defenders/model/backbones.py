# FORWARD textsiege.victims.transformer.custom_network
# ruff: noqa
from textsiege.victims.transformer.custom_network import bare_backbone as bare_backbone
from textsiege.victims.transformer.custom_network import OwnModelOnBackbone as OwnModelOnBackbone
from textsiege.victims.transformer.custom_network import piece_ids as piece_ids
from textsiege.victims.transformer.custom_network import mean_rows as mean_rows
