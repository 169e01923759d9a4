# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.tasks.tagging.task import Tagging
def within(scope, attack):
    return Tagging().attacks.restrict_to_scope(attack, scope)
def for_classes(attack):
    return attack
