# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.edits import Candidate as Candidate
def check_limits(original, adversarial, edits, attack, resources, constraint=None):
    return attack.violation(original, Candidate(adversarial, edits), resources, constraint)
