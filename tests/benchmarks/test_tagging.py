"""An attack on a tagger, against the bare forward passes of the sentences that it asked about."""

import time
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from textsiege.attackers.attack import attack_each
from textsiege.attackers.base import Target
from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.display import Display
from textsiege.bench.prepare import load_inputs

MODEL = "dslim/bert-base-NER"
BATCH = 64


@pytest.mark.parametrize(
    ("kind", "scope"),
    [("textfooler", "context"), ("charmer", "entity-typo"), ("exhaustive", "entity-swap")],
)
def test_tagger(kind, scope, timed, benchmark, repeat):
    tables = {
        "data": {"source": "travel-notes", "sample": 8},
        "defenders": [{"kind": "checkpoint", "path": MODEL}],
        "attacks": [{"kind": kind, "scope": scope}],
    }
    inputs = load_inputs(config_from_tables(tables, Path()), "cpu", Display())
    stored = inputs.victims["checkpoint"]
    victim, dataset = stored.load("cpu"), inputs.dataset
    settings = inputs.config.attack_settings(inputs.config.attacks[0])
    searches = [
        (Target(each.text, each.label, 0, task=dataset.task), settings) for each in dataset.sample
    ]
    asked = {}
    logits = victim.logits
    logits(dataset.probes)
    victim.logits = lambda texts, seen=None: (
        asked.update(dict.fromkeys(texts)) or logits(texts, seen)
    )
    verdicts = timed(
        f"tagger, {kind}", "textsiege", lambda: [*attack_each(victim, searches, inputs.resources)]
    )
    assert all(verdict.outcome != "error" for _, verdict in verdicts)
    bare = _bare_seconds(stored.folder, list(asked))
    benchmark.extra_info["sentences"] = len(asked)
    benchmark.extra_info["time over the bare passes'"] = round(benchmark.stats.stats.min / bare, 2)


@torch.inference_mode()
def _bare_seconds(folder, sentences):
    model = AutoModelForTokenClassification.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    rows = sorted(tokenizer(sentences)["input_ids"], key=len)
    batches = [
        tokenizer.pad({"input_ids": rows[start : start + BATCH]}, return_tensors="pt")
        for start in range(0, len(rows), BATCH)
    ]
    model(**batches[0])
    started = time.perf_counter()
    for batch in batches:
        model(**batch)
    return time.perf_counter() - started
