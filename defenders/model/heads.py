# FORWARD
# ruff: noqa
# mypy: ignore-errors
from typing import Any
from textsiege.tasks.defender_kinds import TASKS
def _of(*kinds):
    return tuple(each for kind in kinds for each in object.__new__(TASKS[kind]).models.networks())
Head = Any
SEQUENCE = _of("discovery", "linking")
WORDS = _of("tagging")
HEADS = {"sequence": SEQUENCE, "words": WORDS}
class SequenceHead:
    pass
