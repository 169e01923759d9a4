"""Which defenders can serve which task."""

from typing import Any

from textsiege.core.task import Task
from textsiege.defenders.base import Baseline, Defender, OwnNetwork
from textsiege.defenders.composition import is_built_in, network_part
from textsiege.defenders.methods.ada import ADA, MixADA
from textsiege.defenders.methods.controls import Control, NoAspect
from textsiege.defenders.methods.fast_gradient import FGM
from textsiege.defenders.methods.linkers import Light, Linker
from textsiege.defenders.methods.love import LOVE
from textsiege.defenders.methods.perturb import Ascent
from textsiege.defenders.methods.relations import CoLAKE, Counts
from textsiege.defenders.methods.sent import SENT
from textsiege.defenders.methods.stabilizer import Stabilizer
from textsiege.defenders.methods.synonym_defender import SynonymDefender
from textsiege.defenders.registry import DEFENDERS
from textsiege.tasks.linking.task import Linking
from textsiege.victims.external import Deployed

WITHOUT_A_BASELINE = ("discovery", "linking")  # whose every trained model has its own network


def why_unfit(part: Any, task: Task) -> str | None:
    """Why one method cannot serve the task, or None if it can."""
    if isinstance(part, OwnNetwork) and part.task != task.kind:
        return f'it needs task.kind = "{part.task}"'
    if isinstance(part, Linker) and isinstance(task, Linking) and task.knowledge:
        wanted = "a dictionary of acronyms" if part.of_acronyms else "ids and their names"
        is_fit = part.of_acronyms in (None, task.knowledge.of_acronyms)
        if not is_fit:
            return f"it needs {wanted} as task.candidates"
        if isinstance(part, Light) and part.coherence and not (task.vectors and task.document):
            return "coherence needs task.vectors and task.document"
    if task.scores_classes:
        return _why_unfit_for_classes(part, task)
    if isinstance(part, Deployed) or (isinstance(part, Defender) and part.changes_prediction):
        return "it scores classes of a whole text"
    if isinstance(part, ADA | SynonymDefender | SENT):
        return "it trains on swapped words or classes"
    if isinstance(task, Linking) and isinstance(part, Defender) and is_built_in(part):
        works = isinstance(part, Baseline | Linker | Ascent | FGM | LOVE) and not isinstance(
            part, Stabilizer
        )
        return (
            None if works else 'use "cross-encoder", with a method that perturbs embeddings or LOVE'
        )
    return None


def why_incomplete(method: Any, task: Task) -> str | None:
    """Why a row's methods together make no model for the task, or None if they do."""
    if (
        task.kind in WITHOUT_A_BASELINE
        and isinstance(method, Defender)
        and not network_part(method)
    ):
        kinds = [
            f'"{kind}"'
            for kind, each in DEFENDERS.items()
            if getattr(each, "task", "") == task.kind
        ]
        return f"it needs one of {', '.join(kinds)}"
    return None


def _why_unfit_for_classes(part: Any, task: Task) -> str | None:
    if isinstance(part, Control) and not isinstance(part, NoAspect) and not task.mark:
        return "it reads the marked spans, so set task.protect and task.mark"
    if isinstance(part, CoLAKE | Counts) and task.marked_spans != 2:
        return "it needs a head and a tail, as task.protect, and task.mark"
    if task.mark and isinstance(part, MixADA):
        return "it mixes texts whose markers stand in different places"
    return None
