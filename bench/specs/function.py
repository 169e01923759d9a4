"""A Python function as the model under test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from textsiege.bench.config.entries import Entry
from textsiege.bench.plugins.loading import Plugin, format_plugin_error
from textsiege.bench.specs.answer_cache import CHANGED
from textsiege.bench.specs.base import (
    Description,
    RunContext,
    StoredModelContext,
    VictimSpec,
    check_softmax,
    label_mapping,
    readable,
    unfitted_reader,
)
from textsiege.core.errors import ModelError, UsageError, VictimUnavailable
from textsiege.core.hashing import as_table, stable_hash
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.core.victim import Victim
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.drift import RECHECKED, Drift, DriftCheck, Success, canaries, evenly_spaced
from textsiege.victims.function import FunctionVictim, StructuredFunction, answerable
from textsiege.victims.scores import RawOutput, ScoreReader, plain_answers, refuse_numbered_pairs
from textsiege.victims.settings import Function
from textsiege.victims.transformer.outputs import check_outputs, is_multi_label

MOST_CANARIES = 100


@dataclass(frozen=True)
class FunctionSpec(VictimSpec):
    source: Plugin | Function  # one that is only in memory cannot go to a worker
    task: Task
    probes: Sequence[Text]
    reader: ScoreReader | None = None  # None where the task reads the answers itself
    reading: str = ""
    observed: dict[Text, Any] = field(default_factory=dict)  # on the probes, unless it is random
    max_queries: int | None = None
    asked: list[int] = field(default_factory=lambda: [0])  # texts so far, shared by its copies
    answers: Path | None = None  # the file of its canaries, whose name is in its results' keys

    @classmethod
    def from_config(cls, entry: Entry[Any], context: RunContext) -> Self:
        """Rows of one function, such as those of a sweep over its threshold, share a spec."""
        task = context.dataset.task
        settings = replace(entry.method.settings, max_queries=None)
        address = stable_hash(entry.code_key, settings, task.classes)
        if address not in context.shared:
            source, limit = entry.plugin or entry.method, entry.method.settings.max_queries
            spec = cls(source, task, context.dataset.probes, max_queries=limit)
            try:
                spec = spec._fit_reader(entry, context)._probe(entry, context)
                context.shared[address] = spec._open_answers(entry, address, context)
            except UsageError:
                raise
            except Exception as error:
                cause = format_plugin_error(error)
                raise UsageError(f'defender "{entry.name}": {cause}.', "bad-function") from error
        return context.shared[address]

    @classmethod
    def from_run(cls, method: Function, row: StoredModelContext) -> Self:
        reader = ScoreReader(**row.entry.reader) if row.entry.reader else None
        if reader is None and row.task.answers.scores_classes:  # formats 1 and 2 did not store it
            reader = unfitted_reader(row.task, row.manifest.data.labels)
            reader = replace(reader, outputs=method.classes, columns=row.entry.columns)
            reader = reader.fitted(list(_ask(method, row.probes).values()), method.settings)
        return cls(method, row.task, row.probes, reader)

    @property
    def is_remote(self) -> bool:
        return self.max_queries is not None

    def _limited(self, function: Function) -> Function:
        def call(texts: list[Text]) -> Any:
            if self.asked[0] + len(texts) > limit:
                raise VictimUnavailable(
                    f"it reached max_queries ({limit:,}). Raise that, or run again to go on"
                )
            self.asked[0] += len(texts)
            return function.call(texts)

        limit = self.max_queries or 0
        return replace(function, call=call) if limit else function

    def load(self, device: str) -> Victim:
        victim = self._victim()
        if self.observed and DriftCheck.of(victim, self.task).drift(self.observed) == "changed":
            raise ModelError(
                "it gives other scores each time that it is imported. Load a stored model in its "
                "file, or seed its training"
            )
        return victim

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {
            "function": True,
            "output_of_each_class": self.reader.columns if self.reader else None,
            "reader": as_table(self.reader),
            "answers": self.answers.stem if self.answers else None,
        }

    def describe(self, dataset: Dataset) -> Description:
        labels = ""
        if (reader := self.reader) and (reader.outputs or reader.width):
            labels = label_mapping(dataset, reader.outputs, reader.columns)
        return Description("a Python function", labels, self.reading)

    @property
    def gives_scores(self) -> bool:
        return self.reader is None or self.reader.gives_scores

    @property
    def answers_file(self) -> Path | None:
        return self.answers

    def drift(self, dataset: Dataset, successes: Sequence[Success] = ()) -> Drift:
        stored = AnswerStore(self.answers).spread(MOST_CANARIES) if self.answers else {}
        return DriftCheck.of(self._victim(), self.task).drift(
            stored, evenly_spaced(successes, RECHECKED)
        )

    def _victim(self) -> Victim:
        source, reader = self.source, self.reader
        function = self._limited(
            Function.of(source.found) if isinstance(source, Plugin) else source
        )
        if reader is None:
            return function.behind or self.task.answers.function_victim(function.call, self.probes)

        def logits(texts: list[Text]) -> Any:
            if function.behind:
                return function.call(texts)
            return list(map(reader.logits, plain_answers(function.call(list(texts)), len(texts))))

        victim = FunctionVictim(logits, self.probes, function.randomised, function.behind)
        victim.gives_scores = reader.gives_scores
        return victim

    def _fit_reader(self, entry: Entry[Any], context: RunContext) -> Self:
        """Settle how its answers are read, from those to a few clean texts."""
        function = self._limited(entry.method)
        dataset, name, settings = context.dataset, f'"{entry.name}"', function.settings

        def match(outputs: Sequence[str], is_multi_label: bool = False) -> list[int] | None:
            warn = context.display.warn
            return self.task.data.match_outputs(dataset, outputs, name, warn, is_multi_label)

        if not self.task.answers.scores_classes:
            if settings.scores or settings.negatives:
                raise UsageError(
                    f"defender {name}: `scores` and `negatives` need a task with classes."
                )
            if function.behind:
                match(function.behind.classes)
            return self
        reader = unfitted_reader(self.task, dataset.classes.written)
        reader = replace(reader, outputs=function.classes)
        if classifier := function.behind:
            classifier.columns = match(classifier.classes, is_multi_label(classifier.model.config))
            return replace(self, reader=replace(reader, columns=classifier.columns))
        if function.config:
            check_outputs(function.config, reader.positive is not None)
        answers = _ask(function, dataset.probes)
        reader = reader.fitted(list(answers.values()), settings)
        if settings.negatives and reader.positive is None:
            raise UsageError(f'defender {name}: `negatives` needs task.kind = "detection".')
        if function.classes or not reader.names_its_classes(next(iter(answers.values()))):
            width = reader.width or len(function.classes or reader.names)
            outputs = function.classes or [f"column {index}" for index in range(width)]
            if len(outputs) != width:
                raise UsageError(
                    f"defender {name} has {len(outputs)} classes, but gives {width} scores a text."
                )
            has_labels = "independent" in reader.kind and width != len(reader.names)
            reader = replace(reader, columns=match(outputs, has_labels))
        answers = readable(reader.logits, answers)
        if not settings.scores:
            check_softmax(reader, answers, dataset)
        reading = reader.reading(next(iter(answers.values())))
        return replace(self, probes=list(answers), reader=reader, reading=reading)

    def _probe(self, entry: Entry[Any], context: RunContext) -> Self:
        """Keep its answers to the probes, so that a worker can tell that it has the same model."""
        dataset, victim = context.dataset, self.load("cpu")
        probes = list(victim.probes or dataset.probes)
        all_scores = victim.logits(probes)
        seen = victim.labels_in([*all_scores]) if isinstance(victim, StructuredFunction) else set()
        if not seen <= set(dataset.classes.names):  # so few probes need not show every label
            name, warn = f'"{entry.name}"', context.display.warn
            self.task.data.match_outputs(dataset, sorted(seen), name, warn)
        if victim.nondeterministic or entry.method.behind:
            return replace(self, probes=probes)
        observed = map(DriftCheck.of(victim, self.task).observed, all_scores)
        return replace(self, probes=probes, observed=dict(zip(probes, observed, strict=True)))

    def _open_answers(self, entry: Entry[Any], address: str, context: RunContext) -> Self:
        """Give it its file of answers: a stored one that still holds, or else a new one."""
        cache, version = context.answers, entry.method.settings.version
        store = cache.store_for(address, version) if entry.plugin else cache.new_store(address)
        if store.spread(1):
            resumed = replace(self, answers=store.path)
            drift = resumed.drift(context.dataset, cache.successes(store))
            if drift == "same" or (drift == "varies" and version):
                return resumed
            context.display.warn(f'defender "{entry.name}": {CHANGED}')
            store = cache.new_store(address)
        if cache.asks and not entry.method.behind:
            store.add(DriftCheck.of(self.load("cpu"), self.task).observe(canaries(self.probes)))
        return replace(self, answers=store.path)


def _ask(function: Function, probes: Sequence[Text]) -> dict[Text, RawOutput]:
    answers = answerable(lambda texts: plain_answers(function.call(texts), 1), probes)
    refuse_numbered_pairs(function.call(list(answers)))
    return answers
