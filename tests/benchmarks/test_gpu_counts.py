"""What attacks ask of a GPU: launches, copies and batch sizes, counted on a pretend one.

The counts are the same on any machine. The times mean nothing, and are not printed.
"""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from support.pretend_cuda import Launches, pretend_cuda
from support.workloads import Workload
from textsiege.attackers.registry import ATTACKS
from textsiege.attackers.resources.wordnet import wordnet_neighbours
from textsiege.attackers.threats import Threat
from textsiege.bench.plan import Cell
from textsiege.bench.shards import ShardAttacker, make_shards
from textsiege.defenders.composition import victim_of
from textsiege.defenders.methods.dne import DNE
from textsiege.defenders.methods.rsmi import RSMI
from textsiege.defenders.methods.synonyms import Synonyms
from textsiege.victims.transformer.classifier import Classifier

CPU_SHARD = 64
# (attack, examples, randomised defender, examples in a shard). A group's first row is its unit.
WORK = {
    "deepwordbug": {
        "shards of 64": ("deepwordbug", 800, None, CPU_SHARD),
        "textsiege": ("deepwordbug", 800, None, None),
    },
    "gradient": {"textsiege": ("gradient", 24, None, None)},
    "dne": {"textsiege": ("deepwordbug", 16, DNE(), None)},
    "rsmi": {
        "textsiege": ("deepwordbug", 16, RSMI(), None),
        "noise_on_device": ("deepwordbug", 16, RSMI(noise_on_device=True), None),
    },
}


def defended(stored, defender, examples):
    """The baseline's weights behind a defender's rule, which is all that the counts depend on."""
    words = {word for each in examples for word in each.text.split()}
    table = {word: list(wordnet_neighbours(word, 2)) for word in sorted(words)}

    def load(device):
        classifier = stored.load(device)
        classifier.synonyms = Synonyms(table, classifier.tokenizer)
        return victim_of(defender, classifier, [])

    return SimpleNamespace(load=load, weight_bytes=stored.weight_bytes)


def counted(kind, size, defender, shard_size, resources):
    work = Workload(("baseline",), size)
    [(model, stored)] = work.stored.items()
    examples = sorted(work.examples())
    cell = Cell(kind, model, kind, kind, ATTACKS[kind]().resolve(Threat("stock"), "portable"))
    step = shard_size or len(examples)
    shards = [
        shard
        for start in range(0, len(examples), step)
        for shard in make_shards({cell: examples[start : start + step]}, 1, "cuda")
    ]
    sizes = []
    forward = Classifier._packed

    def noting(classifier, encoder, rows):
        sizes.append(sum(len(row.ids) for row in rows))
        return forward(classifier, encoder, rows)

    with pretend_cuda() as device, patch.object(Classifier, "_packed", noting):
        loadable = defended(stored, defender, examples) if defender else stored
        attacker = ShardAttacker({model: loadable}, replace(resources, device="cuda"), 0)
        attacker.victim(model)
        attacker.resources.check()
        device.counts.clear()
        with Launches(device):
            records = [record for shard in shards for record in attacker(shard)]
    assert {record.outcome for record in records} - {"skipped", "failed"} == {"success"}
    return {
        "queries": sum(record.queries for record in records),
        "batches": len(sizes),
        "tokens in the median batch": int(np.median(sizes)),
        "in the median token's batch": int(np.median(np.repeat(sizes, sizes))),
        **dict(sorted(device.counts.items())),
    }


@pytest.mark.parametrize("group", WORK)
def test_counts(group, resources, benchmark, capsys):
    def count():
        return {name: counted(*work, resources) for name, work in WORK[group].items()}

    columns = benchmark.pedantic(count, rounds=1)
    benchmark.extra_info.update(columns)
    unit = next(iter(columns.values()))
    with capsys.disabled():
        print(f"\n{group + ' on a pretend GPU':<32}" + "".join(f"{name:>22}" for name in columns))
        for row in unit:
            cells = (f"{own[row]:,} ({own[row] / unit[row]:.2f}x)" for own in columns.values())
            print(f"{row:<32}" + "".join(f"{cell:>22}" for cell in cells))
