"""How a run grows with its knowledge base, and what each ranker takes for a mention."""

import random
from functools import partial

import pandas as pd
import pytest

from support.peak_memory import peak_megabytes
from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.display import Display
from textsiege.bench.prepare import load_inputs

NAMES_PER_ENTRY = 6
MENTIONS = 1_000
CONFIG = """
defenders = [{ kind = "trigram" }]
attacks = [{ kind = "charmer" }]
task = { kind = "linking", candidates = "names.csv" }
data = { test = "mentions.csv", sample = 20 }
"""


def write_tables(folder, size):
    """Names of three made-up words. Every size has the same mentions."""
    draw = random.Random(0)
    syllables = [a + b + c for a in "bcdhlmnprst" for b in "aeiou" for c in ("", "l", "n", "s")]
    words = ["".join(draw.choices(syllables, k=3)) for _ in range(15_000)]
    names = [" ".join(draw.choices(words, k=3)) for _ in range(size)]
    ids = [f"D{number // NAMES_PER_ENTRY}" for number in range(size)]
    pd.DataFrame({"id": ids, "name": names}).to_csv(folder / "names.csv", index=False)
    mentions = {"mention": [name[:-2] for name in names[:MENTIONS]], "gold": ids[:MENTIONS]}
    pd.DataFrame(mentions).to_csv(folder / "mentions.csv", index=False)


@pytest.mark.parametrize("size", [65_000, 650_000, MENTIONS])
def test_ten_times_the_names(size, tmp_path, timed, benchmark):
    """The smallest shows the cost of starting."""
    write_tables(tmp_path, size)
    (config := tmp_path / "run.toml").write_text(CONFIG)
    arguments = ["run", config, "--out", tmp_path / "run", "--workers", "1", "--device", "cpu"]
    peak = timed("knowledge base", f"{size:,} names", lambda: peak_megabytes(*arguments))
    assert pd.read_csv(tmp_path / "run/report/results.csv")["clean"].min() > 95
    benchmark.extra_info["MB"] = peak


@pytest.mark.parametrize("kind", ["light-linker", "trigram", "cross-encoder"])
def test_ranker(kind, tmp_path, timed):
    """Untrained, since the weights do not change the time. It includes listing the candidates."""
    write_tables(tmp_path, 65_000)
    tables = {
        "defenders": [{"kind": kind}],
        "attacks": [{"kind": "typos"}],
        "task": {"kind": "linking", "candidates": "names.csv"},
        "data": {"train": "mentions.csv", "test": "mentions.csv"},
        "model": {"backbone": "sentence-transformers/all-MiniLM-L6-v2"},
    }
    inputs = load_inputs(config_from_tables(tables, tmp_path), "cpu", Display())
    linker = inputs.untrained(inputs.config.defenders[0].method)
    linker.logits(["a first mention"])
    mentions = [example.text for example in inputs.dataset.test]
    timed(f"linking {MENTIONS:,} mentions", kind, partial(linker.logits, mentions))
