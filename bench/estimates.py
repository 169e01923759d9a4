"""How long the missing work will take, from timing a little of each kind on this machine."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from textsiege.attackers.base import Target, Text, Victim
from textsiege.attackers.settings import Settings
from textsiege.defenders import folders
from textsiege.defenders.base import Defender
from textsiege.defenders.mimic import Mimic
from textsiege.defenders.mimic_training import MimicTraining
from textsiege.defenders.scoring import DefendedVictim
from textsiege.defenders.smoothed_victim import SmoothedVictim
from textsiege.defenders.smoothing import Smoothed
from textsiege.defenders.training import SORTED_BATCHES, train

from .dataset import Example
from .inputs import Inputs
from .jobs import labelled
from .plan import Cell, Model, Plan, TrainingJob

SECONDS_TO_TIME = 2.0
MIN_UPDATES = 3
TIMED_SEARCHES, TIMED_WORDS = 8, 20
SECONDS_FOR_A_TIMED_SEARCH = 10


class _Enough(Exception):
    pass


class _Unbreakable:
    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        return np.tile([1.0, 0.0], (len(texts), 1))

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        return np.zeros(len(others))


class Estimator:
    """Nothing is trained yet, so the untrained backbone stands in for every model."""

    def __init__(self, inputs: Inputs, plan: Plan, scratch: Path) -> None:
        self._settings = {cell.attack: cell.settings for cell in plan.cells}
        self._inputs, self._scratch = inputs, scratch
        self._per_query = cache(self._time_a_query)
        self._per_word = cache(self._time_a_failing_search)

    def training(self, job: TrainingJob) -> float:
        inputs, dataset, method = self._inputs, self._inputs.dataset, job.method
        if isinstance(method, MimicTraining):
            plain = self._untrained().to(inputs.device)
            each, total = _time_updates(lambda at: method.train(plain.tokenizer, plain.table, at))
            return each * total
        training = replace(inputs.config.model, backbone=str(self._backbone))
        examples = labelled(dataset.train[: training.batch_size * SORTED_BATCHES])
        options: dict[str, Any] = {"classes": dataset.classes.names, "seed": 0}
        options |= {"examples": examples, "validation": labelled(dataset.train[:1])}
        options |= {"device": inputs.device, "needed": job.needs and self._stand_in(job.needs)}
        endless = replace(training, epochs=MIN_UPDATES + 1)
        each, _ = _time_updates(lambda at: train(method, endless, progress=at, **options))
        return each * training.epochs * -(-len(dataset.train) // training.batch_size)

    def testing(self, model: Model) -> float:
        return self._per_query(model.defender) * len(self._inputs.dataset.test)

    def failing_searches(self, cell: Cell, examples: Sequence[Example]) -> tuple[float, float]:
        """Seconds in the victim and outside it, if no search ends early."""
        queries, seconds = self._per_word(cell.attack)
        words = sum(len(self._attacked(each).split()) for each in examples)
        return words * queries * self._per_query(cell.model.defender), words * seconds

    def _attacked(self, example: Example) -> str:
        return Target(example.text, 0, 0, self._inputs.dataset.attack_field).attacked

    def _time_a_query(self, defender: str) -> float:
        victim, probes = self._victim(defender), self._inputs.dataset.probes
        texts = getattr(victim, "probes", probes)
        victim.logits(texts[:2])
        started = time.monotonic()
        victim.logits(texts)
        return (time.monotonic() - started) / len(texts)

    def _time_a_failing_search(self, attack: str) -> tuple[float, float]:
        from textsiege.attackers.attack import attack_each

        sample = self._inputs.dataset.sample[: TIMED_SEARCHES + 1]
        texts = [self._attacked(each).split()[:TIMED_WORDS] for each in sample]
        searches = [(Target(" ".join(words), 0, 0), self._settings[attack]) for words in texts]

        def queries(part: list[tuple[Target, Settings]]) -> int:
            found = attack_each(
                _Unbreakable(), part, self._inputs.resources, timeout=SECONDS_FOR_A_TIMED_SEARCH
            )
            return sum(verdict.queries for _, verdict in found)

        queries(searches[-1:])  # loads the word lists
        started, words = time.monotonic(), sum(map(len, texts[:TIMED_SEARCHES]))
        return queries(searches[:TIMED_SEARCHES]) / words, (time.monotonic() - started) / words

    def _victim(self, defender: str) -> Victim:
        inputs = self._inputs
        if defender in inputs.functions:
            return inputs.functions[defender].load(inputs.device)
        found, method = inputs.checkpoints.get(defender), inputs.config.defender(defender).method
        plain = found.stored.load(inputs.device) if found else self._untrained().to(inputs.device)
        if isinstance(method, Defender) and method.changes_prediction:
            if isinstance(method, Smoothed):
                return SmoothedVictim(replace(method, draws=method.search_draws), plain)
            return DefendedVictim(method, plain, inputs.dataset.probes)
        return plain

    @property
    def _backbone(self) -> Path:
        assert self._inputs.backbone is not None
        return self._inputs.backbone.folder

    def _untrained(self) -> Any:
        model, classes = self._inputs.config.model, self._inputs.dataset.classes.names
        return folders.from_backbone(self._backbone, classes, model.max_length, model.layers)

    def _stand_in(self, job: TrainingJob) -> Path:
        folder, plain = self._scratch / job.key, self._untrained()
        folder.mkdir(exist_ok=True)
        if isinstance(job.method, MimicTraining):
            Mimic(len(plain.tokenizer) + 1, plain.table.shape[1]).save(folder / folders.MIMIC_FILE)
        else:
            folders.save(plain, folder)
        return folder


def _time_updates(training: Callable[[Callable[[int, int], None]], Any]) -> tuple[float, int]:
    """The seconds that one update takes, after the first, and the number of updates."""
    times, totals = list[float](), [0]

    def progress(_: int, total: int) -> None:
        times.append(time.monotonic())
        totals[0] = total
        if len(times) > MIN_UPDATES and times[-1] - times[0] > SECONDS_TO_TIME:
            raise _Enough

    with suppress(_Enough):
        training(progress)
    return (times[-1] - times[0]) / max(1, len(times) - 1), totals[0]
