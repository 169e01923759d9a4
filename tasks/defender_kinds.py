"""Every built-in `kind` of defender. A stored config can name no other."""

from textsiege.defenders.base import Defender
from textsiege.defenders.methods.registry import METHODS
from textsiege.tasks.registry import TASKS
from textsiege.victims.settings import Checkpoint, ExternalVictim, Http, Prompt, ZeroShot

DEFENDERS: dict[str, type[Defender] | type[ExternalVictim]] = {
    **METHODS,
    **{
        kind: defender
        for task in TASKS.values()
        for kind, defender in task.models.defenders.items()
    },
    "checkpoint": Checkpoint,
    "http": Http,
    "prompt": Prompt,
    "zero-shot": ZeroShot,
}
