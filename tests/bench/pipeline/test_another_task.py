"""A task that only this file knows goes through every stage. Its answers are lists of names."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from support.project import TEST_ROWS, records, results, stored
from textsiege.bench.cli import main
from textsiege.core.examples import Example
from textsiege.core.task import Share, Task
from textsiege.defenders import model_io as io
from textsiege.defenders.model.heads import HEADS, SequenceHead
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.registry import TASKS


@dataclass(frozen=True)
class Shortlist(Task):
    """The model names each class within `slack` of its best, and is right if the label is one."""

    kind = "shortlist"
    head = "names"
    slack: float = 0.0

    def example(self, id, text, label):
        return Example(id, text, [self.classes[label]])

    def is_sampled(self, example, attack_field):
        return example.label == ["1"]

    def decide(self, scores):
        return [self.classes[n] for n in np.flatnonzero(scores >= scores.max() - self.slack)]

    def is_right(self, answer, label):
        return label[0] in answer

    def is_answer(self, value):
        return isinstance(value, list)

    def could_decide(self, scores, answer, tolerance):
        return answer == self.decide(scores)

    def margins(self, logits, label):
        return Classification().answers.margins(logits, int(label[0])) - self.slack

    def chance_of_error(self, probabilities, label):
        return 1 - float(probabilities[int(label[0])])

    def confidence(self, logits):
        return Classification().confidence(logits)

    def chance_level(self, labels):
        return 0.5

    def counts(self, answer, label):
        return {"listed": self.is_right(answer, label), "named": len(answer), "texts": 1}

    def shares(self, totals):
        return {
            "clean": Share(totals["listed"], totals["texts"]),
            "sharpness": Share(totals["texts"], totals["named"]),
        }

    def show(self, answer, text=None):
        return "one of " + " and ".join(answer)


class NamesHead(SequenceHead):
    def targets(self, labels, batch, outputs):
        return super().targets([int(name) for [name] in labels], batch, outputs)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(TASKS, "shortlist", Shortlist)
    monkeypatch.setitem(HEADS, "names", NamesHead())


def shortlisted(slack, *options):
    task = f"--set=task={{kind='shortlist', slack={slack}}}"
    rows = "--set=defenders=[{kind='baseline'}]", "--set=model.epochs=8"
    attacks = [f"--attack={kind}" for kind in ("deepwordbug", "charmer", "typos", "transfer")]
    return main(["run", "films.toml", task, *rows, *attacks, "--out=listed", *options])


def test_it_is_trained_attacked_stored_resumed_verified_and_gated(run, capsys):
    assert shortlisted(0.5) == 0
    out = run.parents[1] / "listed"
    [folder] = (out / "models").iterdir()
    model, task = io.load(folder), Shortlist(("0", "1"), 0.5)
    answers = list(map(task.answers.decide, model.logits([text for text, _ in TEST_ROWS])))
    right = [str(label) in answer for answer, (_, label) in zip(answers, TEST_ROWS, strict=True)]
    row = results(out).iloc[0]
    assert row["clean"] == 100 * np.mean(right) > 50
    assert row["sharpness"] == pytest.approx(100 * len(answers) / sum(map(len, answers)), abs=1e-3)

    broken = [record for record in records(out) if record["outcome"] == "success"]
    assert broken and all(record["label"] == ["1"] for record in records(out))
    for record in broken:
        [[against, in_favour]] = model.logits([record["adversarial"]])
        assert against - in_favour > 0.5
        assert record["prediction"] == ["0"]
    assert set(pd.read_csv(out / "report/adversarial.csv")["prediction"]) == {"one of 0"}

    before = stored(out, "models", "predictions", "records")
    assert shortlisted(0.5) == 0
    assert stored(out, "models", "predictions", "records") == before
    assert main(["verify", "listed"]) == 0
    assert main(["compare", "listed", "listed", "--strict"]) == 0
    capsys.readouterr()
    assert main(["compare", "listed", "runs/films"]) == 2
    assert "the tasks differ (shortlist and classification)" in capsys.readouterr().err


def test_its_keys_are_in_every_result_s_key(run):
    assert shortlisted(0.5, "--sample=1") == 0
    assert shortlisted(99, "--sample=1") == 0
    table = results(run.parents[1] / "listed")
    assert (set(table["clean"]), set(table["aua"]), set(table["sharpness"])) == ({100}, {100}, {50})
