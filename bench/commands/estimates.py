"""How long the missing work will take, from timing a little of each kind on this machine."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from textsiege.attackers.base import Target
from textsiege.attackers.scopes.narrowing import for_classes, within
from textsiege.attackers.settings import ExhaustiveSettings, NameSwapSettings, Settings
from textsiege.bench.inputs import Inputs
from textsiege.bench.planning.plan import Model
from textsiege.bench.planning.set_sizes import set_sizes
from textsiege.bench.training.jobs import TrainingJob, maker_of
from textsiege.bench.training.maker import Maker
from textsiege.core.entities import Tagged, words_in
from textsiege.core.examples import Example
from textsiege.core.text import Text
from textsiege.core.victim import Draw, Victim
from textsiege.defenders.composition import (
    builder_of,
    needs_of,
    network_part,
    predictor_of,
    victim_of,
)

TIMED_SEARCHES = 8
TIMED_WORDS = 20
SECONDS_FOR_A_TIMED_SEARCH = 10


class _Unbreakable(Victim):
    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        return np.tile([1.0, 0.0], (len(texts), 1))

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        return np.zeros(len(others))


class _UnbreakableTagger(Victim):
    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        return np.array([Tagged(frozenset(), np.ones(len(words_in(str(text))))) for text in texts])


class Estimator:
    """Estimates seconds of work. The untrained backbone stands in for every model to be trained."""

    def __init__(self, inputs: Inputs, scratch: Path) -> None:
        self._inputs = inputs
        self._scratch = scratch
        self._stand_ins: dict[str, Path] = {}
        self._per_query = cache(self._time_a_query)
        self._per_word: dict[str, tuple[float, float]] = {}

    def training(self, job: TrainingJob) -> float:
        needed = [self._stand_in(need.maker) if need else None for need in job.needs]
        return job.maker.seconds(
            self._inputs, needed, lambda *attack: sum(self.failing_searches(None, *attack))
        )

    def testing(self, model: Model) -> float:
        return self._per_query(model.defender, True) * len(self._inputs.dataset.test)

    def certificate(self, model: Model) -> float:
        predictor = predictor_of(self._inputs.config.defender(model.defender).method)
        assert predictor is not None
        per_draw = (
            self._per_query(model.defender, True) / self._victim(model.defender).deployed_draws
        )
        return per_draw * predictor.certificate_draws

    def failing_searches(
        self, defender: str | None, attack: Settings, examples: Sequence[Example]
    ) -> tuple[float, float]:
        """Seconds in the victim and outside it, if no search ends early. None is a plain model."""
        if isinstance(attack, ExhaustiveSettings):
            texts = sum(set_sizes(attack, examples, self._inputs))
            return texts * self._per_query(defender, False), 0.0
        if isinstance(attack, NameSwapSettings):
            texts = (attack.max_candidates or 0) * sum(
                len(each.spans or each.label)
                for each in examples
                if each.spans or attack.scope != "spans"
            )
            return texts * self._per_query(defender, False), 0.0
        if repr(attack) not in self._per_word:  # a plug-in's settings may not hash
            self._per_word[repr(attack)] = self._time_a_failing_search(attack)
        queries, seconds = self._per_word[repr(attack)]
        words = sum(len(self._attacked(example).split()) for example in examples)
        return words * queries * self._per_query(defender, False), words * seconds

    def _attacked(self, example: Example) -> str:
        dataset = self._inputs.dataset
        return Target.of(example, 0, dataset.attack_field, dataset.task).attacked

    def _time_a_query(self, defender: str | None, deployed: bool) -> float:
        victim = self._victim(defender)
        probes = self._inputs.dataset.probes
        texts = victim.probes or probes

        def score(part: Sequence[Text]) -> np.ndarray:
            if victim.is_random:
                return victim.drawn([Draw(text, 0, deployed) for text in part])
            return victim.logits(part)

        score(texts[:2])
        started = time.monotonic()
        score(texts)
        return (time.monotonic() - started) / len(texts)

    def _time_a_failing_search(self, attack: Settings) -> tuple[float, float]:
        from textsiege.attackers.attack import attack_each

        sample = self._inputs.dataset.sample[: TIMED_SEARCHES + 1]
        texts = [self._attacked(example).split()[:TIMED_WORDS] for example in sample]
        searches = [(Target(" ".join(words), 0, 0), attack) for words in texts]
        victim: Victim = _Unbreakable()
        if attack.scope in ("mention", "acronym"):
            attack = for_classes(attack)
            searches = [(target, attack) for target, _ in searches]
        elif attack.scope:  # as if it were the context, with no entity in the way
            victim, task = _UnbreakableTagger(), self._inputs.dataset.task
            attack = within("context", attack)
            searches = [(Target(" ".join(words), [], 0, task=task), attack) for words in texts]

        def queries(part: list[tuple[Target, Settings]]) -> int:
            verdicts = attack_each(
                victim, part, self._inputs.resources, timeout=SECONDS_FOR_A_TIMED_SEARCH
            )
            return sum(verdict.queries for _, verdict in verdicts)

        queries(searches[-1:])  # loads the word lists
        started = time.monotonic()
        words = sum(map(len, texts[:TIMED_SEARCHES]))
        return queries(searches[:TIMED_SEARCHES]) / words, (time.monotonic() - started) / words

    def _victim(self, defender: str | None) -> Victim:
        inputs = self._inputs
        if defender in inputs.deployed:
            return inputs.deployed[defender].load(inputs.device)
        if defender in inputs.functions:
            return inputs.functions[defender].load(inputs.device)
        checkpoint = inputs.checkpoints.get(defender or "")
        method = inputs.config.defender(defender).method if defender else None
        if own := network_part(method):
            return inputs.untrained(own).to(inputs.device)
        plain = checkpoint.stored.load("cpu") if checkpoint else inputs.untrained()
        if builder := builder_of(method):
            plain.attach(builder.build(plain.model))
        plain.to(inputs.device)
        predictor = predictor_of(method)
        if predictor is None:
            return plain
        for need in needs_of(predictor):
            plain = predictor.prepare(plain, self._stand_in(maker_of(need))).to(inputs.device)
        return victim_of(predictor, plain, inputs.dataset.probes)

    def _stand_in(self, maker: Maker[Any]) -> Path:
        name = repr(maker.wanted)  # a plug-in's settings may not hash
        if name not in self._stand_ins:
            folder = Path(mkdtemp(dir=self._scratch))
            maker.stand_in(folder, self._inputs)
            self._stand_ins[name] = folder
        return self._stand_ins[name]
