"""Several defences in one model, and the reasons why some cannot be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textsiege.core.victim import Victim
from textsiege.defenders.base import (
    Artifact,
    Baseline,
    CustomNetworkDefender,
    Defender,
    PerturbationWarmup,
)
from textsiege.defenders.methods.ada import ADA
from textsiege.defenders.methods.controls import Control
from textsiege.defenders.methods.dne import DNE
from textsiege.defenders.methods.edit_training import EditTraining
from textsiege.defenders.methods.filters import Filter
from textsiege.defenders.methods.losses import Flooding, Temperature
from textsiege.defenders.methods.love import LOVE
from textsiege.defenders.methods.rsmi import RSMI
from textsiege.defenders.methods.sent import SENT
from textsiege.defenders.methods.smoothing import Randomised, Smoothed
from textsiege.defenders.methods.stabilizer import Stabilizer, StabilizerTransfer
from textsiege.defenders.methods.synonyms import SynonymDefender
from textsiege.defenders.step import Step

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.victims.transformer.classifier import Classifier


@dataclass(frozen=True)
class Composed(Defender):
    """Made by `compose`. The loop prepares each part, and lets each amend the plan."""

    parts: tuple[Defender, ...]

    @property
    def caveat(self) -> str:  # type: ignore[override]
        return next(filter(None, (part.caveat for part in self.parts)), "")

    @property
    def note(self) -> str:  # type: ignore[override]
        return "; ".join(filter(None, (part.note for part in self.parts)))

    @property
    def uses_dropout(self) -> bool:  # type: ignore[override]
        return all(part.uses_dropout for part in self.parts)

    @property
    def randomised(self) -> bool:  # type: ignore[override]
        return any(part.randomised for part in self.parts)

    @property
    def changes_prediction(self) -> bool:
        return predictor_of(self) is not None

    @property
    def has_gradients(self) -> bool:
        return all(part.has_gradients for part in self.parts)

    def rate(self, shared_rate: float) -> float:
        for part in self.parts:
            shared_rate = part.own_rate(shared_rate)
        return shared_rate

    def for_validation(self, texts: Sequence[Text], classifier: Classifier) -> Sequence[Text]:
        for part in self.parts:
            texts = part.for_validation(texts, classifier)
        return texts

    def train_step(self, step: Step) -> None:
        for part in self.parts:
            if isinstance(part, Smoothed):
                step = part.perturb(step)
        next(filter(_has_train_step, self.parts), Baseline()).train_step(step)


def compose(parts: Iterable[Defender]) -> Defender:
    """Join the parts into one defender, whatever their order. A user's part is prepared first."""
    ordered = sorted(
        (part for part in parts if type(part) is not Baseline),
        key=lambda part: (is_built_in(part), type(part).__name__),
    )
    if len(ordered) > 1:
        return Composed(tuple(ordered))
    return ordered[0] if ordered else Baseline()


def parts_of(method: Any) -> tuple[Any, ...]:
    return method.parts if isinstance(method, Composed) else (method,)


def revision_of(artifact: Artifact) -> int:
    """It rises with that of any part."""
    return 1 + sum(part.method_revision - 1 for part in parts_of(artifact))


def is_built_in(method: Any) -> bool:
    return all(type(part).__module__.startswith("textsiege.") for part in parts_of(method))


def trainer_of(defender: Defender) -> Defender:
    """The defender without parts that only predict, so that such variants share their weights."""
    return compose(part for part in parts_of(defender) if part.changes_training)


def predictor_of(method: Any) -> Defender | None:
    """The part that changes the trained classifier's predictions, if any does."""
    parts = (part for part in parts_of(method) if isinstance(part, Defender))
    return next((part for part in parts if part.changes_prediction), None)


def module_builder_of(method: Any) -> Defender | None:
    """The part whose `build` must run for a stored model to load, if there is one."""
    return next(filter(_needs_code, parts_of(method)), None)


def warms_up(method: Any) -> bool:
    return any(isinstance(part, PerturbationWarmup) and part.ease_in for part in parts_of(method))


def network_of(method: Any) -> str | None:
    """The name of its network, if it has no backbone."""
    return part.network if (part := network_part(method)) else None


def network_part(method: Any) -> CustomNetworkDefender | None:
    return next(
        (part for part in parts_of(method) if isinstance(part, CustomNetworkDefender)), None
    )


def artifacts_of(method: Any) -> list[Artifact]:
    defenders = (part for part in parts_of(method) if isinstance(part, Defender))
    return [need for defender in defenders if (need := defender.needs())]


def victim_of(predictor: Defender, classifier: Classifier, probes: Sequence[Text]) -> Victim:
    """The classifier behind its prediction rule. `probes` are texts to try a `predict` on."""
    from textsiege.victims.function import DefendedVictim
    from textsiege.victims.randomised import SmoothedVictim

    if isinstance(predictor, Randomised):
        return SmoothedVictim(predictor, classifier)
    return DefendedVictim(predictor, classifier, probes)


def find_conflict(first: Defender, second: Defender) -> str | None:
    """Why the two cannot be joined, or None if they can."""
    if type(first) is type(second):
        return "they are the same method"
    if any(isinstance(each, Filter) for each in (first, second)):
        certifies = first.certificate_draws or second.certificate_draws
        return "a certificate does not hold for a rewritten text" if certifies else None
    if all(map(_is(SynonymDefender), (first, second))) and first.needs() != second.needs():
        return "a model has one table of synonyms, and their `synonyms` or `max_synonyms` differ"
    for one, other, reason in _CONFLICTS:
        if (one(first) and other(second)) or (one(second) and other(first)):
            return reason
    return None


def _has_train_step(part: Defender) -> bool:
    return type(part).train_step not in (Defender.train_step, Smoothed.train_step)


def _joins_nothing(part: Defender) -> bool:
    return isinstance(part, CustomNetworkDefender) and not part.joins


def _builds(part: Defender) -> bool:
    return part.builds


def _needs_code(part: Any) -> bool:
    is_plugin = isinstance(part, Defender) and not is_built_in(part)
    return is_plugin and part.builds and part.module_predicts


def _predicts(part: Defender) -> bool:
    return part.changes_prediction


def _is(*kinds: type) -> Callable[[Defender], bool]:
    return lambda part: isinstance(part, kinds)


_CONFLICTS: list[tuple[Callable[[Defender], bool], Callable[[Defender], bool], str]] = [
    (_is(StabilizerTransfer), _is(Defender), "a transferred module is not trained again"),
    (_joins_nothing, _is(Defender), "one has a network of its own"),
    (_is(CustomNetworkDefender), _is(CustomNetworkDefender), "each has a network of its own"),
    (_is(Control), _is(ADA, SENT), "a control reads only a part of each text"),
    (
        _is(EditTraining),
        _is(Smoothed, Control, CustomNetworkDefender),
        "the edits are chosen for a transformer that reads each text as it is",
    ),
    (_is(ADA), _is(ADA), "both add adversarial texts, and MixADA already includes ADA"),
    (_has_train_step, _has_train_step, "each has its own way to train on a batch"),
    (_predicts, _predicts, "each has its own rule for a prediction"),
    (_builds, _builds, "each builds a module, and a model has one"),
    (
        _needs_code,
        _is(DNE, RSMI),
        "the draws take a fast path that leaves out the plug-in's layers",
    ),
    (
        _needs_code,
        _is(Temperature),
        "the temperature is stored in a last layer that `build` may change",
    ),
    (
        _is(Stabilizer),
        _is(LOVE, Smoothed, Temperature),
        "Stabilizer freezes the baseline, which cannot then learn other inputs or scales",
    ),
    (
        _is(Stabilizer),
        _is(Flooding),
        "Stabilizer keeps the gradients that agree with the clean one, which flooding reverses",
    ),
]
