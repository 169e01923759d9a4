"""Check that a victim that predicts through code is still the one behind its stored results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from textsiege.bench.inputs import Inputs
from textsiege.bench.pipeline.state import RunState
from textsiege.bench.plan import Model
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.specs.answer_cache import AnswerCache
from textsiege.core.victim import Victim
from textsiege.defenders.composition import predictor_of
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.drift import Drift, DriftCheck, canaries

MIXED = (
    "its answers changed during the run, or came out of order, so its results mix two models and "
    "are left out. Keep it unchanged, and run again"
)
UNLISTED_FILE = (
    "it answers otherwise than when its results were stored, with the same code and settings. List "
    "any file that it reads as depends_on"
)


def check_plugin_answers(state: RunState, model: Model) -> None:
    """A plug-in's `predict` may read a file that is in no fingerprint."""
    store, victim = state.store, state.plan.victims[model]
    entry = state.inputs.config.defender(model.defender)
    if not (entry.plugin and predictor_of(entry.own_method)):
        return
    if model.job and not store.model(model.job.key).exists():
        return  # its results stand without it
    profile = store.read_profile(model.predictions)
    if "canaries" not in profile:
        [answers] = state.executor.ask(_canary_answers, victim)
        store.write_profile(model.predictions, profile | {"canaries": answers})
    elif "changed" in [*state.executor.ask(_plugin_drift, victim, profile["canaries"])]:
        state.discard(model.defender, UNLISTED_FILE)


def check_black_boxes(state: RunState) -> None:
    """At the end of a run, discard the rows of any function or server that changed during it."""
    victims, warn = state.inputs.victims, state.display.warn
    rows: dict[Path, list[str]] = {}
    for name, victim in victims.items():
        if victim.answers_file and victim.answers_file.exists():
            rows.setdefault(victim.answers_file, []).append(name)
    cache = AnswerCache(state.store)
    for path, names in rows.items():
        victim = victims[names[0]]
        try:
            drift = victim.drift(state.inputs.dataset, cache.successes(AnswerStore(path)))
        except Exception as error:
            warn(f"{names[0]} could not be asked again at the end: {format_plugin_error(error)}.")
            continue
        if drift == "changed":
            cache.retire(path)
            for name in names:
                state.discard(name, MIXED)
        elif drift == "varies" and victim.is_remote:
            warn(
                f"{names[0]} answers a text differently at times, so some successes are luck, and "
                "its Aua% is too low."
            )


def _canary_answers(inputs: Inputs, victim: Victim) -> Iterator[list[Any]]:
    """The texts are not stored: they follow from the test split, which is in the profile's key."""
    texts = canaries(inputs.dataset.probes)
    yield list(map(DriftCheck.of(victim, inputs.dataset.task).observe(texts).get, texts))


def _plugin_drift(inputs: Inputs, victim: Victim, stored: list[Any]) -> Iterator[Drift]:
    pairs = zip(canaries(inputs.dataset.probes), stored, strict=False)
    earlier = {text: answer for text, answer in pairs if answer is not None}
    yield DriftCheck.of(victim, inputs.dataset.task).drift(earlier)
