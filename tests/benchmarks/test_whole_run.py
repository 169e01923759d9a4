"""A cheap attack from the command to its report, and the start-up, each beside TextAttack."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import contenders
from support.workloads import Workload, short_data, trained
from textsiege.bench.store.folder import RunFolder

COMMAND = Path(sys.executable).with_name("textsiege")
WORK = Workload(("baseline",), 700, ("deepwordbug",)).smaller(float(os.environ.get("SHARE", 1)))
# The marker and the stop words stand in for the downloads of TextAttack's first import.
PLAIN_START = """
import os, pathlib, sys, types
pathlib.Path(os.environ["TA_CACHE_DIR"], "post_install_check_3").touch()
import nltk.corpus
nltk.corpus.stopwords = types.SimpleNamespace(words=lambda language: [])
import textattack
from transformers import AutoModelForSequenceClassification, AutoTokenizer
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1])
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
textattack.models.wrappers.HuggingFaceModelWrapper(model, tokenizer)(["a first query"])
os._exit(0)
"""


def started(folder, sample):
    """The command's process, with its default number of workers."""
    [model] = trained(WORK.victims)
    lines = ["[data]", *(f"{k} = {json.dumps(v)}" for k, v in short_data(sample=sample).items())]
    lines += ["[threat]", f'preset = "{WORK.preset}"', "[[attacks]]", 'kind = "deepwordbug"']
    lines += ["[[defenders]]", 'kind = "checkpoint"', f"path = {json.dumps(str(model))}"]
    (config := folder / "run.toml").write_text("\n".join(lines))
    arguments = [COMMAND, "run", config, "--out", folder / "run", "--device", "cpu"]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL)


def wait_for_the_first_query(process, folder):
    """The file of records is made after the clean test, and just before the first search."""
    while not any(folder.glob("run/records/*.jsonl")):
        assert process.poll() is None
        time.sleep(0.02)


@pytest.fixture(scope="module")
def found():
    WORK.examples()
    trained(WORK.victims)  # untimed, with all downloads
    return {}


def test_start(repeat, found, tmp_path, timed):
    with started(tmp_path, 1) as process:
        timed(
            "to the first query", "textsiege", lambda: wait_for_the_first_query(process, tmp_path)
        )
    assert process.returncode == 0


def test_plain_start(repeat, found, tmp_path, timed):
    arguments = [sys.executable, "-c", PLAIN_START, *trained(WORK.victims)]
    environment = os.environ | {"TA_CACHE_DIR": str(tmp_path)}
    timed(
        "to the first query",
        "TextAttack",
        lambda: subprocess.run(arguments, env=environment, check=True),
    )


def test_run(repeat, found, tmp_path, timed, benchmark):
    """The time covers the workers' start, the searches, the similarities and the report."""
    with started(tmp_path, WORK.size) as process:
        wait_for_the_first_query(process, tmp_path)
        assert timed(f"DeepWordBug, {WORK.size} examples", "textsiege run", process.wait) == 0
    [records] = RunFolder(tmp_path / "run").read().records.values()
    for example, record in records.items():
        found[example] = record.outcome, record.queries
    benchmark.extra_info["queries"] = sum(queries for _, queries in found.values())


def test_tuned(repeat, found, timed, benchmark):
    if not found:
        pytest.skip("it is checked against textsiege's run, so select that too")
    with contenders.textattack(WORK, {}, tuned=True) as run:
        theirs = timed(f"DeepWordBug, {WORK.size} examples", "tuned", run)
    assert found == {
        example: (outcome, queries) for (_, example), (outcome, _, queries) in theirs.items()
    }
