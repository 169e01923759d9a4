"""A task with its own data and answers goes through every stage, given one line of the registry."""

import json

import numpy as np
import pandas as pd
import pytest

from support.project import records, results, stored
from support.reviews import TINY, reviews
from support.stars import Stars
from textsiege.bench.cli import main
from textsiege.defenders import model_io
from textsiege.tasks.registry import TASKS

# A bad review has one or two stars, and a good one four or five.
TRAIN, TEST = (
    [(text, 1 + 3 * label + n // 2 % 2) for n, (text, label) in enumerate(reviews(count, seed))]
    for count, seed in ((80, 6), (20, 5))
)
CONFIG = f"""
defenders = [{{ kind = "baseline" }}]
task = {{ kind = "stars", slack = 1 }}
data = {{ train = "train.jsonl", test = "test.jsonl", sample = 6 }}
model = {{ backbone = "{TINY}", epochs = 8, batch_size = 8, learning_rate = 3e-4 }}
"""


def test_it_is_trained_attacked_stored_resumed_verified_and_gated(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(TASKS, "stars", Stars)
    monkeypatch.chdir(tmp_path)
    for name, rows in (("train", TRAIN), ("test", TEST)):
        lines = (json.dumps({"review": f"{stars}/5: {text}"}) for text, stars in rows)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    (tmp_path / "stars.toml").write_text(CONFIG)
    attacks = [f"--attack={kind}" for kind in ("deepwordbug", "charmer", "typos", "transfer")]
    command, out = ["run", "stars.toml", *attacks, "--out=out"], tmp_path / "out"
    assert main(command) == 0

    [folder] = (out / "models").iterdir()
    model = model_io.load(folder)
    errors = 1 + model.logits([text for text, _ in TEST]).argmax(axis=1) - [n for _, n in TEST]
    row = results(out).iloc[0]
    assert row["clean"] == pytest.approx(100 * np.mean(abs(errors) <= 1))
    assert row["clean"] > row["exact"] == pytest.approx(100 * np.mean(errors == 0))
    broken = [record for record in records(out) if record["outcome"] == "success"]
    assert broken
    for record in broken:
        stars = 1 + model.logits([record["adversarial"]]).argmax()
        assert record["prediction"] == "*" * stars
        assert abs(stars - len(record["label"])) > 1
    shown = set(pd.read_csv(out / "report/adversarial.csv")["prediction"])
    assert shown == {record["prediction"] for record in broken}

    before = stored(out, "models", "predictions", "records")
    assert main(command) == 0
    assert stored(out, "models", "predictions", "records") == before
    assert main(["verify", "out"]) == 0
    assert main(["compare", "out", "out", "--strict"]) == 0

    # Its own key is in each result's fingerprint.
    assert main(["run", "stars.toml", "--set=task.slack=4", "--attack=typos", "--out=out"]) == 0
    assert (set(results(out)["clean"]), set(results(out)["aua"])) == ({100}, {100})
    assert main(["compare", "out", "out/earlier/1.json"]) == 2
    assert "differ" in capsys.readouterr().err
