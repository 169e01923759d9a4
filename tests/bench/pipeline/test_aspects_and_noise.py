import pandas as pd
import pytest

from support.project import records, results
from support.relations import relation_rows, write_rows
from support.reviews import TINY
from textsiege.bench.cli import main

JUDGE = """
def by_good(texts):
    likes = ["good" in text or "battery" not in text for text, _ in texts]
    return [[0.1, 0.9] if each else [0.9, 0.1] for each in likes]
"""
ASPECTS = [
    ("The battery is really good here", 1, "a", "original"),
    ("The battery is really bad here", 0, "a", "reversed"),
    ("The battery is bad , the screen good", 0, "a", "added"),
    ("A BATTERY like this battery is good", 1, "b", "original"),
    ("This battery is not nice at all", 0, "b", "reversed"),
]


def test_an_aspect_is_spared_and_a_group_is_right_only_as_a_whole(tmp_path):
    table = pd.DataFrame(ASPECTS, columns=["text", "label", "id", "variant"])
    table.assign(text_pair="Battery").to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "aspect_judge.py").write_text(JUDGE)
    (tmp_path / "run.toml").write_text(
        'defenders = [{kind="aspect_judge:by_good"}]\nattacks = [{kind="charmer"}]\n'
        'test_sets = [{name="arts", test="test.csv", group="id", by="variant"}]\n'
        '[task]\nprotect = ["text_pair"]\n[data]\ntest = "test.csv"\nattack_field = "text"\n'
    )
    run = tmp_path / "run"
    assert main(["run", str(tmp_path / "run.toml"), f"--out={run}", "--workers=1"]) == 0
    assert {each["label"] for each in records(run) if each["adversarial"]} <= {1}
    sets = pd.read_csv(run / "report/test_sets.csv").set_index("test_set")
    assert sets["group_accuracy"]["arts"] == 50
    assert sets["accuracy"].to_dict() == {
        "arts": 80, "arts: added": 0, "arts: original": 100, "arts: reversed": 100
    }  # fmt: skip


@pytest.mark.plots
@pytest.mark.long
def test_sent_finds_the_changed_labels_and_noise_makes_a_curve(tmp_path):
    rows = list(relation_rows(400))
    write_rows(tmp_path / "train.jsonl", rows)
    write_rows(tmp_path / "test.jsonl", relation_rows(40, seed=2))
    (tmp_path / "run.toml").write_text(
        'defenders = [{kind="baseline", sweep={label_noise=[0, 0.3]}},'
        '{kind="sent", label_noise=0.3, rounds=0, negative_epochs=3, doubt_below=0.5}]\n'
        'attacks = [{kind="typos"}]\n[data]\ntrain = "train.jsonl"\ntest = "test.jsonl"\n'
        f'sample = 4\n[model]\nbackbone = "{TINY}"\nepochs = 1\nlearning_rate = 1e-3\n'
    )
    run = tmp_path / "run"
    assert main(["run", str(tmp_path / "run.toml"), f"--out={run}", "--workers=1"]) == 0
    suspects = pd.read_csv(run / "report/suspects.csv")
    true = suspects["text"].map({row["text"]: row["label"] for row in rows})
    was_changed = suspects["label"] != true
    assert (suspects["was_changed"] == was_changed).all()
    assert (suspects["suggested_label"] == true).mean() > 0.9
    sent = results(run).query("defender.str.startswith('sent')").iloc[0]
    assert float(sent.filter_precision) == pytest.approx(100 * was_changed.mean(), abs=1e-3)
    assert float(sent.filter_recall) == pytest.approx(100 * was_changed.sum() / 108, abs=1e-3)
    assert float(sent.filter_recall) > 80
    assert (run / "report/sweep_1.png").exists()
    for name in ("index.html", "results.md"):
        noisy = "(label_noise): baseline label_noise=0.3 (0.3), sent (0.3)."
        assert noisy in (run / "report" / name).read_text()
    assert [rows[row - 1]["text"] for row in suspects["row"]] == list(suspects["text"])
    # The same rows in another order train nothing again, and still have their own numbers.
    write_rows(tmp_path / "train.jsonl", rows[::-1])
    assert main(["run", str(tmp_path / "run.toml"), f"--out={run}", "--workers=1"]) == 0
    again = pd.read_csv(run / "report/suspects.csv")
    assert [rows[-row]["text"] for row in again["row"]] == list(suspects["text"])
    assert set(again["file"]) == {"train.jsonl"}
