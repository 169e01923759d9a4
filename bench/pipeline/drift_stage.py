"""Whether a victim that predicts through code is still the one behind its stored results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from textsiege.bench.display import Display
from textsiege.bench.inputs import Inputs
from textsiege.bench.models.deployed import ServedModel
from textsiege.bench.models.drift import Drift, DriftCheck, canaries
from textsiege.bench.models.loadable import FunctionModel
from textsiege.bench.planning.stored_answers import StoredAnswers
from textsiege.bench.plugins.loading import located_cause
from textsiege.bench.store.folder import RunFolder
from textsiege.core.victim import Victim
from textsiege.victims.answer_store import AnswerStore

MIXED = (
    "its answers changed during the run, or came out of order, so its results mix two models and "
    "are left out. Keep it unchanged, and run again"
)
LUCKY = "some successes are luck, and its Aua% is too low"
UNLISTED_FILE = (
    "it answers otherwise than when its results were stored, with the same code and settings. List "
    "any file that it reads as depends_on"
)


def canary_answers(inputs: Inputs, victim: Victim) -> Iterator[list[Any]]:
    """For a plug-in's profile. The texts follow from the test split, which is in its key."""
    observed = DriftCheck.of(victim, inputs.dataset.task).observe(canaries(inputs.dataset.probes))
    yield list(map(observed.get, canaries(inputs.dataset.probes)))


def plugin_drift(inputs: Inputs, victim: Victim, stored: list[Any]) -> Iterator[Drift]:
    pairs = zip(canaries(inputs.dataset.probes), stored, strict=False)
    earlier = {text: answer for text, answer in pairs if answer is not None}
    yield DriftCheck.of(victim, inputs.dataset.task).drift(earlier)


def changed_victims(inputs: Inputs, store: RunFolder, display: Display) -> Iterator[str]:
    """At the end of a run, the rows of functions and servers. Their answers are not used again."""
    rows: dict[Path, tuple[FunctionModel | ServedModel, list[str]]] = {}
    for name, model in (inputs.functions | inputs.deployed).items():
        if isinstance(model, ServedModel):
            rows.setdefault(model.store.path, (model, []))[1].append(name)
        elif isinstance(model, FunctionModel) and model.answers and model.answers.exists():
            rows.setdefault(model.answers, (model, []))[1].append(name)
    answers = StoredAnswers(store)
    for path, (model, names) in rows.items():
        try:
            drift = model.drift(inputs.dataset, answers.successes(AnswerStore(path)))
        except Exception as error:
            display.warn(f"{names[0]} could not be asked again at the end: {located_cause(error)}.")
            continue
        if drift == "changed":
            answers.retire(path)
            yield from names
        elif drift == "varies" and isinstance(model, ServedModel):
            display.warn(f"{names[0]} answers a text differently at times, so {LUCKY}.")
