"""A function as the victim: the forms of its answer, and its ways of ending the program."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import pipeline

from support.errors import refused
from support.project import TEST_ROWS
from textsiege import bench
from textsiege.bench.cli import main
from textsiege.core.errors import UsageError

GOOD = ("good", "great", "funny", "moving", "clever", "charming")
NAMES = ("negative", "positive")
NAMED_ROWS = [(text, NAMES[label]) for text, label in TEST_ROWS]


def chance(text):
    return 0.2 + 0.7 * any(word in text for word in GOOD) + len(text) / 10_000


def top(text):
    return NAMES[chance(text) > 0.5], max(chance(text), 1 - chance(text))


def each(answer):
    return lambda texts: [answer(text) for text in texts]


def attacked(function, tokenizer=None, labels=NAMES):
    options = {"attacks": "deepwordbug", "sample": 6, "config": {"data": {"labels": labels}}}
    records = bench.evaluate(function, tokenizer, NAMED_ROWS, **options).records
    return records[["example", "outcome", "adversarial", "queries"]].fillna("").values.tolist()


FORMS = {
    "a list": each(chance),
    "a column": lambda texts: np.array([[chance(text)] for text in texts]),
    "a squeezed tensor": lambda texts: torch.tensor([*map(chance, texts)]).squeeze(),
    "the top pair": each(top),
    "the top of a pipeline": each(
        lambda text: {"label": top(text)[0].upper(), "score": top(text)[1]}
    ),
    "all pairs": each(lambda text: [("positive", chance(text)), ("negative", 1 - chance(text))]),
    "a dictionary": each(lambda text: {"LABEL_1": chance(text), "LABEL_0": 1 - chance(text)}),
}


@pytest.fixture(scope="module")
def expected(runs_use_the_small_encoder):
    found = attacked(each(lambda text: [1 - chance(text), chance(text)]))
    assert {"success", "failed"} <= {outcome for _, outcome, _, _ in found}
    return found


@pytest.mark.parametrize("form", FORMS)
def test_a_plain_answer_gives_the_records_of_the_full_table(form, expected):
    assert attacked(FORMS[form]) == expected


def test_named_scores_need_no_order_of_labels(expected):
    assert attacked(FORMS["the top pair"], labels=None) == expected
    with pytest.raises(UsageError, match="in the model's order"):
        attacked(FORMS["a dictionary"], labels=None)


@pytest.mark.long
def test_a_pipeline_gives_the_records_of_its_model(victim_folder):
    classify = pipeline("text-classification", str(victim_folder), device="cpu")
    assert attacked(classify) == attacked(classify.model, classify.tokenizer)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda text: 3 * chance(text), "the key `scores`"),
        (lambda text: int(chance(text) > 0.5), "deepwordbug cannot do without scores"),
        (lambda text: float(chance(text) > 0.5), "deepwordbug cannot do without scores"),
        (lambda text: top(text)[0], "deepwordbug cannot do without scores"),
        (lambda text: (top(text)[0], chance(text)), "not the probability of the likelier"),
        (lambda text: ("toxic", 0.9), "none of the classes (negative, positive)"),
        (lambda text: (int(chance(text) > 0.5), top(text)[1]), "may be a label and its score"),
    ],
)
def test_an_ambiguous_answer_is_told_what_to_be(answer, message):
    with pytest.raises(UsageError) as error:
        attacked(each(answer))
    assert message in str(error.value)


def leaving(how, only_if="True"):
    """A function that ends the program on the first edited text."""
    Path("mine.py").write_text(
        f"import os, sys\nKNOWN = { ({text for text, _ in TEST_ROWS})!r}\n"
        f"def scores(texts):\n    if not KNOWN.issuperset(texts) and {only_if}: {how}\n"
        f"    return [[0.5, sum(word in text for word in {GOOD})] for text in texts]"
    )
    return ["run", "--model=mine:scores", "--data=test.jsonl", "--attack=deepwordbug"]


def test_sys_exit_in_a_plug_in_is_an_error(run, capsys):
    assert main([*leaving("sys.exit(0)"), "--workers=1"]) == 2
    assert "code called sys.exit (SystemExit: 0 (mine.py, line 4))" in capsys.readouterr().err
    with refused("plugin-exited"):
        attacked(lambda texts: sys.exit())


@pytest.mark.long
@pytest.mark.parametrize(
    ("how", "workers", "status"),
    [
        ("os._exit(0)", 1, 2),
        ("os._exit(0)", 2, 3),
        ("exit()", 2, 3),
        ("__import__('atexit').register(lambda: os._exit(0)); sys.exit(0)", 1, 2),
    ],
)
def test_no_way_of_leaving_gives_status_0(how, workers, status, run):
    program = Path(sys.executable).with_name("textsiege")
    in_a_worker = "__import__('multiprocessing').parent_process()"
    command = [
        program,
        *leaving(how, in_a_worker if workers > 1 else "True"),
        f"--workers={workers}",
    ]
    assert subprocess.run(command, capture_output=True, check=False).returncode == status


@pytest.mark.parametrize("workers", [-1, 0, 1.5, "2", 10_000])
def test_a_number_of_workers_that_cannot_be_is_refused(workers, run):
    with refused("worker-count", repr(workers)):
        bench.run("films.toml", workers=workers)
