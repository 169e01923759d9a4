# FORWARD textsiege.victims.seeding
# ruff: noqa
from textsiege.victims.seeding import seed_all as seed_all
from textsiege.victims.seeding import preserve_random_state as keeping_random_state
