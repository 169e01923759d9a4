"""Figures that would flatter: with nothing to edit, hidden scores or unequal classes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.paths import ROOT
from support.project import records, results
from support.reviews import reviews, write_reviews
from support.spam import SPLITS, chance, messages, write_config
from textsiege import bench
from textsiege.bench.cli import main

RUSSIAN = [
    ("получите бесплатный приз прямо сейчас номер", "spam"),
    ("увидимся сегодня вечером после работы дома", "ham"),
]
GERMAN = [
    ("Die Handlung war spannend und die Schauspieler sind wirklich hervorragend", "gut"),
    ("Der Film hat mich gelangweilt und niemand sollte ihn sehen", "schlecht"),
]


def numbered(rows):
    return [(f"{text} {'!' * count}", label) for text, label in rows for count in range(10)]


def row(found, attack):
    return found.table.set_index("attack").loc[attack]


def test_a_russian_filter_gets_a_figure_only_from_an_attack_that_can_edit_russian(tmp_path, capsys):
    def keyword(texts):
        return [0.8 * ("приз" in text) + len(text) / 1e3 for text in texts]

    def attacked(name, *attacks):
        task = {"task": {"kind": "detection", "positive": "spam"}}
        options = {"attacks": attacks, "config": task, "out": tmp_path / name, "sample": 4}
        return bench.evaluate(keyword, None, numbered(RUSSIAN), **options)

    idle = attacked("idle", "disguise", "textfooler")
    assert idle.table[["aua", "suc", "aua_1", "aua_low"]].isna().all(axis=None)
    assert "edits for 0% of the words" in (tmp_path / "idle/report/results.md").read_text()
    assert main(["compare", str(tmp_path / "idle"), str(tmp_path / "idle")]) == 2
    assert "no attack has a figure" in capsys.readouterr().err
    both = attacked("both", "disguise", "charmer")
    assert np.isnan(row(both, "disguise").aua) and row(both, "worst-case").aua == 0
    assert main(["export", str(tmp_path / "both"), f"--out={tmp_path}/files"]) == 0
    assert main(["compare", str(tmp_path / "files"), str(tmp_path / "both")]) == 0
    assert "Disguise Aua%" not in capsys.readouterr().out


def test_a_few_english_look_alikes_give_german_no_exact_figure(tmp_path):
    def model(texts):
        return [
            {"gut": 0.2 + 0.6 * ("spannend" in text), "schlecht": 0.8 - 0.6 * ("spannend" in text)}
            for text in texts
        ]

    options = {"attacks": ["exhaustive", "standard"], "sample": 2, "out": tmp_path / "run"}
    found = bench.evaluate(model, None, numbered(GERMAN), **options)
    exhaustive, suite = row(found, "exhaustive"), row(found, "standard")
    assert (
        exhaustive.no_candidates == 0
        and np.isnan(exhaustive.aua)
        and "no-edits" in exhaustive["flags"]
    )
    assert np.isnan(suite.aua_word) and suite.aua == suite.aua_character
    by_class = pd.read_csv(tmp_path / "run/report/results_by_class.csv")
    assert by_class.query("attack == 'exhaustive'")["aua"].isna().all()


def test_a_plug_in_is_told_which_limit_dropped_its_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loud.py").write_text(
        "from textsiege.attackers import Attack\n"
        "class Loud(Attack):\n    def candidates(self, words, index):\n        return ['volcano']\n"
    )
    config = write_config(tmp_path, '"filters:single"', attacks='"loud:Loud"')
    limit = ["--set=threat.preset=strict", "--set=threat.min_similarity=0.9999"]
    assert main(["run", config, "--sample=4", "--out=run", *limit]) == 0
    assert {
        each.get("dropped_by") for each in records(Path("run")) if each["outcome"] == "failed"
    } == {"threat.min_similarity"}
    assert "threat.min_similarity dropped them all" in Path("run/report/results.md").read_text()


def test_with_unequal_classes_the_headline_and_the_gate_show_the_worst(tmp_path, capsys):
    def attacked(name, scores):
        options = {"attacks": [{"kind": "disguise", "tricks": ["case"]}], "out": tmp_path / name}
        labels = {"data": {"labels": ["ham", "spam"]}}
        return bench.evaluate(scores, None, messages(80, 9), config=labels, **options)

    def in_lower_case(texts):
        return [chance(text.lower()) for text in texts]

    def as_written(texts):
        return [chance(" ".join(filter(str.islower, text.split()))) * 0.99 for text in texts]

    base, new = attacked("base", in_lower_case), attacked("new", as_written)
    spam = new.records[new.records["label"] == 1]
    standing = 100 * (spam["outcome"] == "failed").mean()
    worst = row(new, "worst-case")
    assert (worst.worst_class, worst.worst_class_aua) == ("spam", pytest.approx(standing))
    assert worst.aua > standing + 20 and "worst_class" in repr(base)
    for name in ("results.md", "index.html"):
        assert f"{standing:.1f} (spam)" in (tmp_path / "new/report" / name).read_text()
    assert main(["compare", str(tmp_path / "base"), str(tmp_path / "new")]) == 1
    assert 'Worst class "spam" Aua%' in capsys.readouterr().out


def test_a_function_with_only_labels_gets_the_default_attack_that_needs_no_scores():
    def flags(texts):
        return [int(chance(text) >= 0.5) for text in texts]

    config = {"task": {"kind": "detection", "positive": "spam"}}
    found = bench.evaluate(flags, None, SPLITS["test"], sample=2, config=config)
    assert found.table["attack"].tolist() == ["standard", "padding", "disguise-all", "worst-case"]


def test_a_threshold_on_labels_is_refused():
    config = {"task": {"kind": "detection", "positive": "spam", "threshold": 0.9}}
    with pytest.raises(ValueError, match="so a threshold of"):
        bench.evaluate(
            lambda texts: [chance(text) > 0.5 for text in texts],
            None,
            SPLITS["test"],
            config=config,
        )


def test_two_values_in_place_of_scores_get_no_figure_and_stop_the_gate(tmp_path, capsys):
    def attacked(name, score):
        config = {"task": {"kind": "detection", "positive": "spam"}}
        options = {"attacks": ["deepwordbug", "label-only"], "sample": 4, "out": tmp_path / name}
        return bench.evaluate(
            lambda texts: list(map(score, texts)), None, SPLITS["test"], config=config, **options
        )

    assert row(attacked("base", chance), "deepwordbug").aua >= 0
    hidden = attacked("new", lambda text: 0.99 if chance(text) >= 0.5 else 0.01)
    assert np.isnan(row(hidden, "deepwordbug").aua) and row(hidden, "label-only").aua >= 0
    assert main(["compare", str(tmp_path / "base"), str(tmp_path / "new")]) == 2
    assert "no Recall under DeepWordBug in NEW" in capsys.readouterr().err


@pytest.mark.long
def test_with_no_attack_named_no_fake_defence_gains_over_five_points(
    run, victim_folder, pretrained
):
    shutil.copy(ROOT / "examples/fake_defences.py", ".")
    write_reviews(Path("test.jsonl"), reviews(20, seed=9))
    fakes = ("Sharp", "Blunt", "Noisy", "Rounded", "OneHot")
    Path("wrapped.py").write_text(
        "from pathlib import Path\nimport fake_defences\nfrom textsiege.defenders import model_io\n"
        f"honest = model_io.load(Path({str(victim_folder)!r})).logits\n"
        + "".join(
            f"def {n}(texts): return fake_defences.{n}().predict(texts, honest)\n" for n in fakes
        )
    )
    worst = {}
    for name in ("honest", *fakes):
        command = ["run", f"--model=wrapped:{name}", "--data=test.jsonl", f"--out={name}"]
        assert main([*command, f"--set=resources.masked_lm={pretrained}", "--workers=1"]) == 0
        worst[name] = results(Path(name))["aua"].iloc[-1]
    assert max(worst.values()) - worst["honest"] <= 5, worst
