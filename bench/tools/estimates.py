"""How long the missing work will take, from timing a little of each kind on this machine."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from textsiege.attackers.base import Target
from textsiege.attackers.settings import Settings
from textsiege.bench.config.schema import attack_settings, needs_of
from textsiege.bench.inputs import Inputs
from textsiege.bench.planning.plan import Model
from textsiege.bench.training.job import TrainingJob
from textsiege.bench.training.prerequisites import synonym_table, to_attack
from textsiege.bench.training.train import labelled, untrained
from textsiege.core.examples import Example
from textsiege.core.text import Text, field_of
from textsiege.core.victim import Draw, Victim
from textsiege.defenders.composition import predictor_of
from textsiege.defenders.methods.ranmask import CERTIFICATE_DRAWS
from textsiege.defenders.methods.smoothing import Randomised
from textsiege.defenders.model import io
from textsiege.defenders.model.mimic import Mimic
from textsiege.defenders.model.synonyms import SYNONYMS_FILE, Synonyms
from textsiege.defenders.needs import TEXTS_FILE, AdversarialTexts, SynonymTable
from textsiege.defenders.training.loop import SORTED_BATCHES, train
from textsiege.defenders.training.mimic_training import MimicTraining
from textsiege.defenders.victims.function import DefendedVictim
from textsiege.defenders.victims.randomised import SmoothedVictim

# Of the time of a search that fails: one that succeeds stops early, and a skipped one at once.
SHARE_IF_FRAGILE = 0.2
SECONDS_TO_TIME = 2.0
MIN_UPDATES, ENDLESS_EPOCHS = 3, 1_000
TIMED_SEARCHES, TIMED_WORDS = 8, 20
SECONDS_FOR_A_TIMED_SEARCH = 10


class _Enough(Exception):
    pass


class _Unbreakable(Victim):
    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        return np.tile([1.0, 0.0], (len(texts), 1))

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        return np.zeros(len(others))


class Estimator:
    """Nothing is trained yet, so the untrained backbone stands in for every model."""

    def __init__(self, inputs: Inputs, scratch: Path) -> None:
        self._inputs, self._scratch = inputs, scratch
        self._per_query = cache(self._time_a_query)
        self._per_word: dict[str, tuple[float, float]] = {}
        self._synonyms = cache(self._some_synonyms)

    def training(self, job: TrainingJob) -> float:
        inputs, dataset, method = self._inputs, self._inputs.dataset, job.method
        if isinstance(method, MimicTraining):
            plain = untrained(inputs).to(inputs.device)
            each, total = _time_updates(lambda at: method.train(plain.tokenizer, plain.table, at))
            return each * total
        if isinstance(method, AdversarialTexts):
            attack = attack_settings(method, inputs.config), to_attack(method, dataset)
            return SHARE_IF_FRAGILE * sum(self.failing_searches(None, *attack))
        assert inputs.backbone is not None
        training = replace(inputs.config.model, backbone=str(inputs.backbone.folder))
        examples = labelled(dataset.train[: training.batch_size * SORTED_BATCHES])
        options: dict[str, Any] = {"classes": dataset.classes.names, "seed": 0}
        options |= {"examples": examples, "validation": labelled(dataset.train[:1])}
        options |= {"device": inputs.device, "needed": [n and self._stand_in(n) for n in job.needs]}
        endless = replace(training, epochs=ENDLESS_EPOCHS)
        each, _ = _time_updates(lambda at: train(method, endless, progress=at, **options))
        return each * training.epochs * -(-len(dataset.train) // training.batch_size)

    def testing(self, model: Model) -> float:
        return self._per_query(model.defender, True) * len(self._inputs.dataset.test)

    def certificate(self, model: Model) -> float:
        rule: Any = predictor_of(self._inputs.config.defender(model.defender).method)
        return self._per_query(model.defender, True) * CERTIFICATE_DRAWS / rule.draws

    def failing_searches(
        self, defender: str | None, attack: Settings, examples: Sequence[Example]
    ) -> tuple[float, float]:
        """Seconds in the victim and outside it, if no search ends early. None is a plain model."""
        if repr(attack) not in self._per_word:  # a plug-in's settings may not hash
            self._per_word[repr(attack)] = self._time_a_failing_search(attack)
        queries, seconds = self._per_word[repr(attack)]
        words = sum(len(self._attacked(each).split()) for each in examples)
        return words * queries * self._per_query(defender, False), words * seconds

    def _attacked(self, example: Example) -> str:
        return field_of(example.text, self._inputs.dataset.attack_field)

    def _time_a_query(self, defender: str | None, deployed: bool) -> float:
        victim, probes = self._victim(defender), self._inputs.dataset.probes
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
        texts = [self._attacked(each).split()[:TIMED_WORDS] for each in sample]
        searches = [(Target(" ".join(words), 0, 0), attack) for words in texts]

        def queries(part: list[tuple[Target, Settings]]) -> int:
            found = attack_each(
                _Unbreakable(), part, self._inputs.resources, timeout=SECONDS_FOR_A_TIMED_SEARCH
            )
            return sum(verdict.queries for _, verdict in found)

        queries(searches[-1:])  # loads the word lists
        started, words = time.monotonic(), sum(map(len, texts[:TIMED_SEARCHES]))
        return queries(searches[:TIMED_SEARCHES]) / words, (time.monotonic() - started) / words

    def _victim(self, defender: str | None) -> Victim:
        inputs = self._inputs
        if defender in inputs.functions:
            return inputs.functions[defender].load(inputs.device)
        found = inputs.checkpoints.get(defender or "")
        plain = found.stored.load(inputs.device) if found else untrained(inputs).to(inputs.device)
        rule = predictor_of(defender and inputs.config.defender(defender).method)
        for need in needs_of(rule):
            if isinstance(need, SynonymTable):
                plain.synonyms = Synonyms(self._synonyms(need), plain.tokenizer)
        if isinstance(rule, Randomised):
            return SmoothedVictim(rule, plain)
        return DefendedVictim(rule, plain, inputs.dataset.probes) if rule else plain

    def _some_synonyms(self, wanted: SynonymTable) -> dict[str, list[str]]:
        """Those of the words that are timed."""
        dataset = self._inputs.dataset
        timed = dataset.train[: self._inputs.config.model.batch_size * SORTED_BATCHES]
        few = replace(self._inputs, dataset=replace(dataset, train=timed))
        return synonym_table(wanted, (), few)

    def _stand_in(self, job: TrainingJob) -> Path:
        folder, plain = self._scratch / job.key, untrained(self._inputs)
        folder.mkdir(exist_ok=True)
        match job.method:
            case MimicTraining():
                mimic = Mimic(len(plain.tokenizer) + 1, plain.table.shape[1])
                mimic.save(folder / io.MIMIC_FILE)
            case SynonymTable():
                (folder / SYNONYMS_FILE).write_text(json.dumps(self._synonyms(job.method)), "utf-8")
            case AdversarialTexts():
                (folder / TEXTS_FILE).write_text("[]", "utf-8")
            case _:
                io.save(plain, folder)
        return folder


def _time_updates(training: Callable[[Callable[[int, int], None]], Any]) -> tuple[float, int]:
    """The seconds that one update takes, after the first, and the number of updates."""
    times, dones, totals = list[float](), list[int](), [0]

    def progress(done: int, total: int) -> None:
        times.append(time.monotonic())
        dones.append(done)
        totals[0] = total
        if len(times) > MIN_UPDATES and times[-1] - times[0] > SECONDS_TO_TIME:
            raise _Enough

    with suppress(_Enough):
        training(progress)
    return (times[-1] - times[0]) / max(1, dones[-1] - dones[0]), totals[0]
