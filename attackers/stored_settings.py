# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.registry import settings_table as settings_table
from textsiege.attackers.registry import attack_from_settings as settings_from
from textsiege.attackers.method import used_resources as used_resources
from textsiege.attackers.method import OF_THE_DATA as OF_THE_DATA
