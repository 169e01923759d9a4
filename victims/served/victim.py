# FORWARD textsiege.victims.server.client
# ruff: noqa
from textsiege.victims.server.client import ServedVictim as ServedVictim
