"""Further test sets and the validation losses, against plain transformers."""

import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from support.project import CONFIG, TEST_ROWS, results, stored
from support.reviews import reviews, write_reviews
from textsiege.bench.cli import main
from textsiege.bench.training import models

HARD = [(text, label ^ (n < 4)) for n, (text, label) in enumerate(reviews(16, seed=9))]
SET = '[[test_sets]]\nname = "hard"\ntest = "hard.jsonl"\n'
LEARNING = "--set", "defenders=[{kind='baseline'}]", "--set", "model.epochs=8"


def run_with(more, *options):
    Path("films.toml").write_text(CONFIG + more)
    return main(["run", "films.toml", *options])


def plain_logits(run, defender, texts):
    models = json.loads((run / "manifest.json").read_text())["models"]
    folder = run / "models" / next(each["key"] for each in models if each["defender"] == defender)
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    batch = AutoTokenizer.from_pretrained(folder)(list(texts), padding=True, return_tensors="pt")
    with torch.no_grad():
        return model(**batch).logits


@pytest.mark.plots
@pytest.mark.long
def test_a_set_is_scored_by_the_stored_models_however_it_is_labelled(run, capsys):
    write_reviews(Path("hard.jsonl"), HARD)
    Path("words.txt").write_text("".join(f"{t}\t{('Bad', 'Good')[n]}\n" for t, n in HARD))
    write_reviews(Path("flipped.jsonl"), [(text, 1 - label) for text, label in HARD])
    more = SET + SET.replace("hard", "flipped")
    more += '[[test_sets]]\nname = "=words"\ntest = "words.txt"\nlabels = ["bad", "good"]\n'
    more += SET.replace('"hard"', '"named"').replace("hard.", "flipped.") + "labels = [1, 0]\n"
    assert run_with("", *LEARNING) == 0
    before = stored(run, "models", "records")
    assert run_with(more, *LEARNING, "--full") == 0
    assert stored(run, "models", "records") == before
    assert "Accuracy on further test sets" in capsys.readouterr().out
    found = pd.read_csv(run / "report/test_sets.csv").set_index(["defender", "test_set"])
    texts, labels = zip(*HARD, strict=True)
    right = plain_logits(run, "baseline", texts).argmax(dim=1) == torch.tensor(labels)
    assert (accuracy := 100 * right.sum().item() / len(HARD)) > 60
    own = found.loc["baseline", "accuracy"].to_dict()
    assert own == {
        "hard": accuracy,
        "flipped": 100 - accuracy,
        "'=words": accuracy,
        "named": accuracy,
    }
    scored = stored(run, "predictions")
    assert run_with(more, *LEARNING) == 0 and stored(run, "predictions") == scored
    assert run_with("", *LEARNING) == 0
    assert not list((run / "report").glob("*test_set*"))


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (SET + SET, "a name that no other test set has"),
        ('[[test_sets]]\nname = "a"\n', "needs a source, or a file"),
        (SET + "sample = 5\n", 'unknown key "test_sets.0.sample"'),
        (SET + "labels = [0, 1, 2]\n", "lists 3 labels, and the data has 2 classes"),
        (SET.replace("hard.jsonl", "odd.csv"), "test_sets.0.labels"),
        (SET.replace("hard.jsonl", "pairs.csv"), "holds pairs"),
    ],
)
def test_a_set_that_does_not_fit_is_refused(run, capsys, more, cause):
    write_reviews(Path("hard.jsonl"), HARD)
    Path("odd.csv").write_text("text,label\na fine film,7\n")
    Path("pairs.csv").write_text("text,text_pair,label\na film,a fine film,1\n")
    before = stored(run, "predictions")
    assert run_with(more) == 2
    assert cause in capsys.readouterr().err
    assert stored(run, "predictions") == before


def test_a_set_s_path_starts_from_the_config_and_its_leaks_are_told(run, capsys, monkeypatch):
    write_reviews(Path("hard.jsonl"), reviews(80, seed=6))
    Path("films.toml").write_text(CONFIG + SET)
    monkeypatch.chdir("runs")
    assert main(["run", "../films.toml", "--out", "films"]) == 0
    assert "hard: 72 of 80 test texts are also training texts" in capsys.readouterr().out


def test_the_losses_are_on_validation_data(run):
    write_reviews(Path("validation.jsonl"), TEST_ROWS[:12])
    assert run_with("", "--set", "data.validation=validation.jsonl", *LEARNING) == 0
    texts, labels = zip(*TEST_ROWS[:12], strict=True)
    logits = plain_logits(run, "baseline", texts)
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels)).item()
    row = results(run).iloc[0]
    assert row["validation_loss"] == pytest.approx(loss, abs=2e-4)
    assert row["perturbed_loss"] > row["validation_loss"]


def test_the_losses_are_no_part_of_the_training_time(run, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

    def taking(seconds, function):
        def slowed(*arguments, **settings):
            clock.now += seconds
            return function(*arguments, **settings)

        return slowed

    monkeypatch.setattr("textsiege.defenders.snapshots.time", clock)
    monkeypatch.setattr(models, "train", taking(7, models.train))
    monkeypatch.setattr(models, "validation_losses", taking(100, models.validation_losses))
    assert run_with("", "--set", "defenders=[{kind='baseline'}]", "--out", "new") == 0
    [summary] = Path("new").glob("models/*/training.json")
    assert (clock.now, json.loads(summary.read_text())["seconds"]) == (107, 7)
