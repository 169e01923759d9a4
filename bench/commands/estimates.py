"""How long the missing work will take, from timing a little of each kind on this machine."""

import math
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from textsiege.attackers.estimates import SearchTimer
from textsiege.attackers.method import AttackMethod
from textsiege.bench.inputs import Inputs
from textsiege.bench.plan import Model
from textsiege.bench.training.builder import ArtifactBuilder
from textsiege.bench.training.jobs import TrainingJob, builder_for
from textsiege.core.examples import Example
from textsiege.core.text import Text
from textsiege.core.victim import Draw, Victim
from textsiege.defenders.composition import (
    artifacts_of,
    module_builder_of,
    network_part,
    predictor_of,
    victim_of,
)


class Estimator:
    """Estimates seconds of work. The untrained backbone stands in for every model to be trained."""

    def __init__(self, inputs: Inputs, scratch: Path) -> None:
        self._inputs = inputs
        self._scratch = scratch
        self._placeholders: dict[str, Path] = {}
        self._per_query = cache(self._time_a_query)
        self._victim = lru_cache(1)(self._load_victim)
        self._searches = SearchTimer(inputs.targets(inputs.dataset.sample), inputs.resources)

    def training(self, job: TrainingJob) -> float:
        inputs = self._inputs.starting_from(job.start)
        needed = [self._placeholder(need.builder) if need else None for need in job.needs]
        return job.builder.estimate_seconds(
            inputs, needed, lambda *attack: sum(self.searches(None, *attack, is_fragile=True))
        )

    def predicting(self, model: Model, texts: int) -> float:
        return texts and texts * self._per_query(model.defender, True)

    def certificate(self, model: Model) -> float:
        predictor = predictor_of(self._inputs.config.defender(model.defender).method)
        assert predictor is not None
        draws = predictor.certificate_draws / self._victim(model.defender).deployed_draws
        return draws * self._per_query(model.defender, True)

    def searches(
        self,
        defender: str | None,
        attack: AttackMethod,
        examples: Sequence[Example],
        *,
        is_fragile: bool,
    ) -> tuple[float, float]:
        """Seconds in the victim and outside it. None is a plain model."""
        window, targets = self._victim(defender).truncation, self._inputs.targets([*examples])
        read_words = window.words if window else math.inf
        queries, outside = self._searches.cost(attack, targets, read_words, is_fragile)
        return queries * self._per_query(defender, False), outside

    def _time_a_query(self, defender: str | None, deployed: bool) -> float:
        victim = self._victim(defender)
        texts = victim.probes or self._inputs.dataset.probes

        def score(part: Sequence[Text]) -> np.ndarray:
            if victim.is_random:
                return victim.drawn([Draw(text, 0, deployed) for text in part])
            return victim.logits(part)

        score(texts[:2])
        started = time.monotonic()
        score(texts)
        return (time.monotonic() - started) / len(texts)

    def _load_victim(self, defender: str | None) -> Victim:
        inputs = self._inputs
        entry = inputs.config.defender(defender) if defender else None
        if entry and (entry.continues or not entry.trains):
            return inputs.victims[entry.name].load(inputs.device)
        method = entry.method if entry else None
        if network := network_part(method):
            return inputs.untrained(network).to(inputs.device)
        model = inputs.untrained()
        if builder := module_builder_of(method):
            model.attach(builder.build(model.model))
        model.to(inputs.device)
        if (predictor := predictor_of(method)) is None:
            return model
        for need in artifacts_of(predictor):
            model = predictor.prepare(model, self._placeholder(builder_for(need))).to(inputs.device)
        return victim_of(predictor, model, inputs.dataset.probes)

    def _placeholder(self, builder: ArtifactBuilder[Any]) -> Path:
        name = repr(builder.artifact)  # a plug-in's settings may not hash
        if name not in self._placeholders:
            self._placeholders[name] = Path(mkdtemp(dir=self._scratch))
            builder.write_placeholder(self._placeholders[name], self._inputs)
        return self._placeholders[name]
