"""Whole commands, imports included."""

import json
import subprocess
import sys
from functools import partial

import pytest
from msgspec.structs import replace

from support.made_up_runs import made_up_run
from support.paths import TESTS
from support.peak_memory import COMMAND, peak_megabytes
from support.workloads import short_data, trained
from textsiege.bench.store.folder import RunFolder
from textsiege.core.records import Prediction

PLAIN_LOADING = """
import sys
from transformers import AutoModelForSequenceClassification, AutoTokenizer
inputs = AutoTokenizer.from_pretrained(sys.argv[1])("a fine film", return_tensors="pt")
AutoModelForSequenceClassification.from_pretrained(sys.argv[1])(**inputs)
"""


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_quick_command(argument, timed):
    timed(argument, "textsiege", lambda: peak_megabytes(argument))


def test_report(tmp_path, timed):
    attacks = dict.fromkeys(["a", "b", "c", "d", "e"], "USSSF" * 200)
    run, store = made_up_run(*[attacks] * 20), RunFolder(tmp_path)
    store.write_manifest(run.manifest)
    rows = run.predictions["p"][["example", "label", "prediction"]].itertuples(index=False)
    store.write_predictions("p", (Prediction(*row) for row in rows))
    review = {"text": "a film of some length " * 8, "adversarial": "a flim of some length " * 8}
    for cell, records in run.records.items():
        store.repair_records(cell)
        for record in records.values():
            store.append_record(replace(record, cell=cell, **review))
    assert sum(map(len, run.records.values())) == 100_000
    timed("report on 100,000 records", "textsiege", lambda: peak_megabytes("report", tmp_path))


@pytest.mark.parametrize("work", ["plain loading", "report", "8 texts"])
def test_beside_loading_a_model(repeat, work, tmp_path, timed):
    [model] = trained(("baseline",))
    (data := tmp_path / "texts.csv").write_text(
        "text,label\n" + "".join(f"a fine film in {n} long parts,{n % 2}\n" for n in range(8))
    )
    arguments = {
        "plain loading": [sys.executable, "-c", PLAIN_LOADING, model],
        "report": [COMMAND, "report", TESTS.parent / "studies/results", "--out", tmp_path / "out"],
        "8 texts": [COMMAND, "run", "--model", model, "--data", data, "--attack", "deepwordbug"],
    }[work]
    run = partial(subprocess.run, arguments, cwd=tmp_path, check=True, capture_output=True)
    timed("beside loading a model", work, run, cpu=True)


def test_demo(tmp_path, timed, benchmark):
    peak_megabytes("fetch")
    peak = timed("the demo", "textsiege", lambda: peak_megabytes("run", "--out", tmp_path))
    benchmark.extra_info["MB"] = peak


@pytest.mark.parametrize("sample", [50, 500, 1])
def test_ten_times_the_examples(sample, tmp_path, timed, benchmark):
    """The sample of 1 shows the cost of starting."""
    [model] = trained(("baseline",))
    lines = ["[data]", *(f"{k} = {json.dumps(v)}" for k, v in short_data(sample=sample).items())]
    lines += ["[[defenders]]", 'kind = "checkpoint"', f"path = {json.dumps(str(model))}"]
    lines += ["[[attacks]]", 'kind = "textbugger"']
    (config := tmp_path / "run.toml").write_text("\n".join(lines))
    arguments = ["run", config, "--out", tmp_path / "run", "--workers", "1", "--device", "cpu"]
    peak = timed("scaling", f"{sample} examples", lambda: peak_megabytes(*arguments))
    [records] = RunFolder(tmp_path / "run").read().records.values()
    assert len(records) == sample
    benchmark.extra_info |= {"MB": peak, "queries": sum(r.queries for r in records.values())}
