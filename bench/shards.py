"""Attacks as shards: a few examples, under every defender and attack.

All that searches can share belongs to one example: a victim's scores across attacks, and
candidates and sentence vectors across defenders. So memory does not grow with the sample.
"""

import gc
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import torch
from msgspec import structs

from textsiege.attackers.base import Target, TransferText
from textsiege.attackers.progress import OpenSearches
from textsiege.bench.config.schema import Precision
from textsiege.bench.devices import has_room_to_keep
from textsiege.bench.inputs import Inputs
from textsiege.bench.libraries import silence_libraries
from textsiege.bench.plan import Cell, Model
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.specs.base import VictimSpec
from textsiege.core.errors import VictimUnavailable
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.records import Record
from textsiege.core.spans import unmarked
from textsiege.core.text import fields_of
from textsiege.core.victim import Victim
from textsiege.victims.function import FunctionVictim
from textsiege.victims.server.client import ServedVictim
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.precision import low_precision_copy

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

MAX_SHARD = 64
MIN_SHARD = 4
# A search asks for a few texts at a time, so a GPU's batch needs about a thousand searches of
# sentences. A long text asks for more tokens and holds more memory, so both are counted in words.
MAX_CUDA_SHARD = 1_024
CUDA_SHARD_WORDS = 24_000
CUDA_POOL_WORDS = 48_000
SERVER = "server"  # in place of a device. Like a GPU, it is kept busy by large shards
SECONDS_BETWEEN_REPORTS = 0.5
KEPT_BYTES = 400_000_000  # of models, beside the one in use. A GPU keeps more while it has room

Shard = dict[Model, list[tuple[Cell, Example]]]
TransferTexts = dict[tuple[str, str], tuple[TransferText, ...] | None]  # by cell key and example id


class Failure(NamedTuple):
    model: Model
    cause: str
    is_unavailable: bool = False  # nothing is wrong with it, and a rerun goes on


class Underway(NamedTuple):
    """A change in the work that open searches have done, in whole searches."""

    change: float


def failure_of(model: Model, error: Exception) -> Failure:
    if isinstance(error, VictimUnavailable):
        return Failure(model, str(error), is_unavailable=True)
    return Failure(model, format_plugin_error(error))


def make_shards(
    missing: Mapping[Cell, Sequence[Example]], workers: int, device: str = "cpu"
) -> list[Shard]:
    """Split the work. On a CPU, shards shrink towards the end, so workers finish together."""
    by_id: dict[str, list[tuple[Cell, Example]]] = {}  # an answer need not be hashable
    for cell, lacking in missing.items():
        for example in lacking:
            by_id.setdefault(example.id, []).append((cell, example))
    example_ids = sorted(by_id)
    shards = []
    smallest = math.ceil(len(example_ids) / workers)
    largest = MAX_SHARD
    if device == "cpu" and workers > 1:
        smallest = MIN_SHARD
    elif (device.startswith("cuda") or device == SERVER) and by_id:
        fitting = _how_many(CUDA_SHARD_WORDS, [own[0][1] for own in by_id.values()])
        rounds = math.ceil(smallest / min(MAX_CUDA_SHARD, max(MAX_SHARD, fitting)))
        largest = math.ceil(smallest / rounds)  # equal ones, so that the last is no small remainder
    while example_ids:
        size = min(largest, max(smallest, math.ceil(len(example_ids) / (2 * workers))))
        shard = Shard()
        for example_id in example_ids[:size]:
            for cell, example in by_id[example_id]:
                shard.setdefault(cell.model, []).append((cell, example))
        shards.append(shard)
        del example_ids[:size]
    return shards


def _how_many(words: int, examples: Sequence[Example]) -> int:
    """How many such examples have that many words between them."""
    total = sum(len(text.split()) for each in examples for text in fields_of(each.text))
    return words * len(examples) // max(total, len(examples))


@dataclass
class ShardAttacker:
    """Called on a shard, it gives a record for each search, or a failure for a whole model."""

    stored: dict[Model, VictimSpec]
    resources: "Resources"
    attack_field: int
    precision: Precision = "float32"
    timeout: float = math.inf
    transfer_texts: TransferTexts = field(default_factory=dict)
    reports_progress: bool = False
    _open: OpenSearches = field(default_factory=OpenSearches, init=False)
    _loaded: dict[Model, tuple[Victim, int]] = field(default_factory=dict, init=False)  # and size

    @classmethod
    def of(
        cls, inputs: Inputs, models: dict[Model, VictimSpec], transfer_texts: TransferTexts
    ) -> "ShardAttacker":
        config = inputs.config
        return cls(
            models,
            inputs.resources,
            inputs.dataset.attack_field,
            config.precision,
            config.timeout,
            transfer_texts,
            reports_progress=True,
        )

    def in_worker(self, threads: int) -> "ShardAttacker":
        torch.set_num_threads(threads)
        silence_libraries()
        self.resources.check()
        if self.resources.masked_lm_folder is not None:
            _ = self.resources.masked_lm  # now, so that a fault is not put down to an example
        gc.freeze()  # or each full collection walks a million objects that the imports made
        return self

    def __call__(self, shard: Shard) -> Iterator[Record | Failure | Underway]:
        self.resources.forget()
        for model, searches in shard.items():
            try:
                yield from self._attack(model, searches)
            except Exception as error:
                yield failure_of(model, error)

    def victim(self, model: Model) -> Victim:
        if model not in self._loaded:
            stored = self.stored[model]
            while self._keeps_too_much(stored.weight_bytes):
                self._loaded.popitem()
                gc.collect()  # finished searches hold it, in reference cycles
            self._loaded[model] = stored.load(self.resources.device), stored.weight_bytes
        return self._loaded[model][0]

    def _keeps_too_much(self, next_bytes: int) -> bool:
        kept_bytes = sum(size for _, size in self._loaded.values())
        return kept_bytes > KEPT_BYTES and not has_room_to_keep(self.resources.device, next_bytes)

    def _pool_width(self, victim: Victim, examples: Sequence[Example]) -> int:
        from textsiege.attackers.attack import GPU_POOL_WIDTH, POOL_WIDTH

        device = self.resources.device
        if isinstance(getattr(victim, "inner", victim), ServedVictim):
            return GPU_POOL_WIDTH
        # A function is given a few hundred texts at a time, so more searches would only wait.
        if device.startswith("cuda") and not isinstance(victim, FunctionVictim):
            fitting = _how_many(CUDA_POOL_WORDS, examples)
            return min(2 * MAX_CUDA_SHARD, max(GPU_POOL_WIDTH, fitting))
        return POOL_WIDTH if device == "cpu" else GPU_POOL_WIDTH

    def _attack(
        self, model: Model, searches: list[tuple[Cell, Example]]
    ) -> Iterator[Record | Underway]:
        from textsiege.attackers.attack import attack_each

        victim = self.victim(model)
        low_precision = None
        if self.precision != "float32" and isinstance(victim, Classifier) and not victim.needs_code:
            low_precision = low_precision_copy(victim, self.precision)
        targets = [
            replace(
                Target.of(example, seed_of(cell, example), self.attack_field, cell.model.task),
                transfer_texts=self.transfer_texts.get((cell.key, example.id), ()),
            )
            for cell, example in searches
        ]
        results = attack_each(
            victim,
            [(target, cell.settings) for target, (cell, _) in zip(targets, searches, strict=True)],
            self.resources,
            self._pool_width(victim, [example for _, example in searches]),
            low_precision,
            self.timeout,
            self._open,
        )
        reported, due = 0.0, time.monotonic()
        for index, record in results:
            if self.reports_progress and time.monotonic() >= due:
                yield Underway((done := self._open.work_done()) - reported)
                reported, due = done, time.monotonic() + SECONDS_BETWEEN_REPORTS
            yield _with_example(record, *searches[index], targets[index])
        if reported:
            yield Underway(-reported)


def seed_of(cell: Cell, example: Example) -> int:
    """A search's seed. It is the same for every defender, whatever the order of the work."""
    return int(stable_hash(cell.model.seed, example.id, cell.kind), 16) % 2**32


def _with_example(record: Record, cell: Cell, example: Example, target: Target) -> Record:
    """The attack's result, with what was attacked."""
    text, pair = (example.text, None) if isinstance(example.text, str) else example.text
    lexicon, links = cell.model.task.lexicon, None
    if lexicon and lexicon.links and record.adversarial:
        names = (record.adversarial[slice(*span)] for span in record.adversarial_spans or ())
        links = {name: lexicon.links[name] for name in names if name in lexicon.links}
    return structs.replace(
        record,
        cell=cell.key,
        defender=cell.model.defender,
        attack=cell.attack,
        seed=cell.model.seed,
        example=example.id,
        example_seed=target.seed,
        text=unmarked(text)[0] if target.is_marked else text,
        text_pair=pair,
        label=example.label,
        spans=example.spans,
        marked=text if target.is_marked else None,
        adversarial_links=links,
        names=cell.model.task.answers.names_of([example.label, record.prediction]),
    )
