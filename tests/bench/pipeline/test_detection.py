"""The detection task from config to gate, against the filter's own formula."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    TextClassificationPipeline,
)

from support.project import records, results, stored
from support.reviews import TINY, write_reviews
from support.spam import SPAM_WORDS, SPLITS, chance, write_config
from textsiege import bench
from textsiege.bench.cli import main
from textsiege.bench.store.folder import RunFolder
from textsiege.reports.gate.decision import Change, _allowance, judge
from textsiege.reports.plots.curves import roc_figure
from textsiege.reports.results import ResultsTable
from textsiege.reports.significance import Paired
from textsiege.tasks.detection.data import ADDRESS_OR_NUMBER

FILTER = '{name="filter",kind="filters:single"}'


@pytest.fixture
def ran(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(defenders=FILTER, *options, out="run", status=0, **config):
        path = write_config(tmp_path, defenders, **config)
        assert main(["run", path, "--out", out, "--workers=1", *options]) == status
        return (
            None
            if status
            else results(tmp_path / out).query("attack == 'worst-case'").set_index("defender")
        )

    return run


def flagged(label, threshold, split="test", chance=chance):
    texts = [text for text, each in SPLITS[split] if each == label]
    return 100 * sum(chance(text) >= threshold for text in texts) / len(texts)


def test_recall_and_false_positives_are_taken_at_each_row_s_threshold(ran, tmp_path):
    table = ran(
        FILTER + ',{name="eager",kind="filters:single",threshold=0.3}', task="threshold=0.7"
    )
    for name, threshold in (("filter", 0.7), ("eager", 0.3)):
        row = table.loc[name]
        expected = flagged("spam", threshold), flagged("ham", threshold), threshold
        assert (row.clean, row.false_positive_rate, row.threshold) == pytest.approx(
            expected, abs=1e-3
        )
        own = [record for record in records(tmp_path / "run") if record["defender"] == name]
        assert {record["label"] for record in own} == {1} and len(own) == 30
        assert {record["outcome"] for record in own} >= {"success", "failed"}
        for record in own:
            is_missed = chance(record["adversarial"] or record["text"]) < threshold
            assert is_missed == (record["outcome"] != "failed")
            if record["adversarial"]:
                found = chance(record["adversarial"])
                assert record["score"] == pytest.approx(math.log(found / (1 - found)), abs=1e-3)
    assert main(["verify", "run", "--plugins", "."]) == 0


def test_a_rate_gives_the_lowest_threshold_that_keeps_to_it_on_validation(ran):
    row = ran(task="false_positive_rate=0.05").loc["filter"]
    assert (
        flagged("ham", row.threshold, "validation")
        <= 5
        < flagged("ham", row.threshold - 1e-5, "validation")
    )
    assert row.false_positive_rate == pytest.approx(flagged("ham", row.threshold), abs=1e-3)
    assert row.false_positive_rate_low < row.false_positive_rate < row.false_positive_rate_high
    assert main(["verify", "run", "--plugins", "."]) == 0


def test_a_lost_profile_sets_the_same_threshold_again(ran, tmp_path):
    row = '{name="filter",kind="filters:single",version="1"}'
    first = ran(row, "--sample=2", task="false_positive_rate=0.05")
    [profile] = (tmp_path / "run/profiles").iterdir()
    profile.unlink()
    again = ran(row, "--sample=3", task="false_positive_rate=0.05")
    assert (again.threshold.item(), again.n.item()) == (first.threshold.item(), 3)


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        ("false_positive_rate=0.001", [], "at least 1,000 negatives"),
        ("false_positive_rate=0.1\nthreshold=0.5", [], "not both"),
        ("", ["--set=task.positive=scam"], "the labels are ham, spam"),
        ("", ["--set=defenders.0.threshold=2"], "at most 1"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(task, options, cause, ran, capsys):
    ran(FILTER, *options, task=task, status=2)
    assert cause in capsys.readouterr().err


@pytest.mark.plots
@pytest.mark.long
def test_flagging_everything_does_not_win_and_files_give_the_same_table(ran, tmp_path):
    rows = (
        f'{{name="{n}",kind="filters:single",threshold={t}}}'
        for n, t in (("all", 0), ("most", 0.08), ("fair", 0.6))
    )
    table = ran(",".join(rows))
    assert table["aua"]["all"] == 100 and table["aua"]["most"] > table["aua"]["fair"]
    assert "guessing" in table["flags"]["all"] and "false-alarms" in table["flags"]["most"]
    assert not {"guessing", "false-alarms", "constant"} & set(table["flags"]["fair"].split(";"))
    assert (tmp_path / "run/report/recall_by_false_positives.png").exists()
    assert "FPR%" in (tmp_path / "run/report/index.html").read_text()
    assert main(["export", "run"]) == main(["report", "results", "--out", "site"]) == 0
    again = pd.read_csv("site/results.csv").drop(columns="board")
    pd.testing.assert_frame_equal(again, pd.read_csv("run/report/results.csv"))
    assert (tmp_path / "site/recall_by_false_positives.png").exists()


@pytest.mark.parametrize(("threshold", "failing"), [(0.5, None), (0.99, "Recall%"), (0.1, "FPR%")])
def test_the_gate_fails_on_lost_recall_and_on_more_false_positives(threshold, failing, ran, capsys):
    ran(out="base")
    ran(out="new", task=f"threshold={threshold}")
    capsys.readouterr()
    assert main(["compare", "base", "new"]) == bool(failing)
    printed = capsys.readouterr().out
    assert (f"The threshold was 0.5, and is now {threshold}" in printed) == (threshold != 0.5)
    rows = [line.split("|")[1:4] for line in printed.splitlines() if "REGRESSION" in line]
    by_metric = {name.strip(): float(new) for name, _, new in rows}
    label = "spam" if failing == "Recall%" else "ham"
    assert not failing or by_metric[failing] == pytest.approx(flagged(label, threshold), abs=0.06)


def test_one_score_is_the_positive_class_s_even_if_that_comes_first(ran, tmp_path):
    write_reviews(
        tmp_path / "other.jsonl",
        [(text, "abuse" if label == "spam" else "safe") for text, label in SPLITS["test"]],
    )
    files = (f"--set=data.{split}=other.jsonl" for split in ("test", "validation"))
    row = ran(FILTER, *files, "--set=task.positive=Abuse").loc["filter"]
    assert row.clean == pytest.approx(flagged("spam", 0.5), abs=1e-3)


@pytest.mark.parametrize("problem", ["multi_label_classification", "single_label_classification"])
@pytest.mark.long
def test_positive_names_one_of_a_checkpoint_s_labels(problem, ran, pretrained, tmp_path):
    torch.manual_seed(0)
    labels = dict(enumerate(["insult", "Spam", "threat"]))
    model = AutoModelForSequenceClassification.from_pretrained(
        pretrained, id2label=labels, problem_type=problem
    ).eval()
    model.classifier.weight.data *= 50
    tokenizer = AutoTokenizer.from_pretrained(pretrained)
    model.save_pretrained(tmp_path / "model"), tokenizer.save_pretrained(tmp_path / "model")

    def plain(text):
        logits = model(**tokenizer(text, return_tensors="pt")).logits[0]
        return (logits.sigmoid() if problem.startswith("multi") else logits.softmax(0))[1].item()

    rows = '{kind="checkpoint",path="model"},{kind="normalise",checkpoint="model"}'
    table = ran(rows, "--sample=4", task="false_positive_rate=0.4")
    for row in table.itertuples():
        assert row.clean == pytest.approx(flagged("spam", row.threshold, chance=plain), abs=1e-3)
        assert flagged("ham", row.threshold + 1e-5, "validation", plain) == 40
    assert main(["verify", "run"]) == 0
    config = {"task": {"kind": "detection", "positive": "spam", "threshold": float(row.threshold)}}
    as_pipeline = TextClassificationPipeline(model=model, tokenizer=tokenizer)
    for given in ((model, tokenizer), (as_pipeline, None)):
        found = bench.evaluate(*given, SPLITS["test"], attacks="null", sample=1, config=config)
        assert found.table["clean"][0] == pytest.approx(row.clean, abs=1e-3)


@pytest.mark.long
def test_successes_train_a_new_model_and_a_threshold_does_not(ran, tmp_path, capsys):
    model = [
        f"--set=model.backbone={TINY}",
        "--set=model.epochs=8",
        "--set=model.learning_rate=1e-3",
        "--sample=8",
    ]
    config = {"data": 'train="train.jsonl"'}
    ran('{kind="baseline"}', *model, **config)
    before = stored(tmp_path / "run", "models")
    ran('{kind="baseline"}', *model, task="threshold=0.4", **config)
    assert stored(tmp_path / "run", "models") == before
    found = list(
        map(json.loads, (tmp_path / "run/report/successes.jsonl").read_text().splitlines())
    )
    assert found and {row["label"] for row in found} == {"spam"}
    capsys.readouterr()
    ran(
        '{kind="baseline"}',
        *model,
        out="again",
        data='train=["train.jsonl","run/report/successes.jsonl"]',
    )
    assert f"{len(found)} of 120 test texts, or attacks on them" in capsys.readouterr().err
    manifest = json.loads((tmp_path / "again/manifest.json").read_text())
    assert manifest["data"]["train_size"] == 200 + len(found)
    assert "saw-attack" in results(tmp_path / "again")["flags"][0]
    assert main(["export", "again"]) == main(["report", "results"]) == 0
    files = ("train.jsonl", "run/report/successes.jsonl")
    (tmp_path / "both.jsonl").write_text("".join((tmp_path / each).read_text() for each in files))
    ran(
        '{kind="baseline"}', *model, "--set=model.epochs=1", out="joined", data='train="both.jsonl"'
    )
    assert f"{len(found)} of 120 test texts, or attacks on them" in capsys.readouterr().err


def test_a_sweep_over_the_threshold_gives_each_row_its_own(ran):
    table = ran('{name="f",kind="filters:single",sweep={threshold=[0.1,0.9]}}', "--sample=2")
    for threshold in (0.1, 0.9):
        row = table.loc[f"f threshold={threshold}"]
        expected = flagged("spam", threshold), flagged("ham", threshold)
        assert (row.clean, row.false_positive_rate) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("is_protected", [True, False])
def test_an_evasion_must_keep_the_numbers_and_addresses(is_protected, ran, tmp_path):
    """The filter reads nothing else, so only breaking one gets a message past it."""
    contacts = ["0871 872 9758", "www.prizes.example/win", "claim@prizes.example", "bit.ly/3xk"]
    rows = [
        (f"{text} {contacts[n // 4 % 4]}" if label == "spam" else text, label)
        for n, (text, label) in enumerate(SPLITS["test"])
    ]
    write_reviews(tmp_path / "contacts.jsonl", rows)
    (tmp_path / "contacts.py").write_text(
        "def f(texts):\n"
        f"    return [len(t) / 1e3 + 0.8 * any(c in t for c in {contacts}) for t in texts]\n"
    )
    options = ["--set=data.test=contacts.jsonl", "--sample=8", "--set=threat.preset=stock"]
    task = "" if is_protected else "protect_addresses=false"
    table = ran('{name="f",kind="contacts:f"}', *options, task=task, attacks='"deepwordbug"')
    assert table["aua"]["f"] == 100 * is_protected
    assert main(["verify", "run", "--plugins", "."]) == 0


@pytest.mark.parametrize(
    ("text", "protected"),
    [
        ("Call +44 (0)871-872 9758, now!", ["+44 (0)871-872 9758"]),
        ("Win £1,000.50 for 150p.", ["1,000.50", "150"]),
        (
            "See http://a.example/b?c=d. Or www.x.example!",
            ["http://a.example/b?c=d", "www.x.example"],
        ),
        (
            "Mail a.b+c@x.example, or GETZED.CO.UK or t.me/win",
            ["a.b+c@x.example", "GETZED.CO.UK", "t.me/win"],
        ),
        ("Come now.Call me...to win and/or lose", []),
    ],
)
def test_what_counts_as_an_address_or_a_number(text, protected):
    assert ADDRESS_OR_NUMBER.findall(text) == protected


def test_the_plot_shows_recall_under_attack_only_where_it_was_searched(ran, tmp_path):
    row = ran(FILTER, task="threshold=0.3").loc["filter"]
    run = RunFolder(tmp_path / "run").read()
    [axes] = roc_figure(ResultsTable(run)).axes
    curve, *marks = (line.get_xydata() for line in axes.lines)
    expected = [[row.false_positive_rate, row.clean], [row.false_positive_rate, row.aua]]
    assert np.concatenate(marks) == pytest.approx(np.array(expected), abs=1e-3)
    assert curve[curve[:, 0] >= row.false_positive_rate - 1e-3][0, 1] >= row.clean > row.aua


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_scikit_learn_s_one_vs_rest_is_asked_what_its_scores_are(method):
    """Its two labels overlap: the first holds for nearly every text, and the second is spam."""
    texts = [text for text, _ in SPLITS["train"]]
    targets = [[n != 1, label == "spam"] for n, (_, label) in enumerate(SPLITS["train"])]
    model = make_pipeline(CountVectorizer(), OneVsRestClassifier(LogisticRegression()))
    model.fit(texts, np.array(targets, int))

    def recall(**keys):
        rows = [(text, int(label == "spam")) for text, label in SPLITS["test"]]
        task = {"task": {"kind": "detection", "positive": "1"}}
        found = bench.evaluate(
            getattr(model, method), None, rows, attacks="null", config=task, **keys
        )
        return found.table["clean"][0]

    with pytest.raises(bench.UsageError, match="the key `scores`"):
        recall()
    expected = flagged("spam", 0.5, chance=lambda text: model.predict_proba([text])[0, 1])
    assert recall(scores="independent") == pytest.approx(expected)


def test_ada_attacks_only_a_detector_s_positives(ran, tmp_path):
    model = [f"--set=model.backbone={TINY}", "--set=model.epochs=1", "--sample=1"]
    ada = '{kind="ada",attack="deepwordbug",share=0.2}'
    ran(ada, *model, data='train="train.jsonl"')
    [made] = (tmp_path / "run/models").glob("*/adversarial_texts.json")
    assert json.loads(made.with_name("training.json").read_text())["attacked"] == 0.2 * 50
    assert {label for _, label in json.loads(made.read_text())} <= {1}


def test_an_error_in_setting_a_threshold_fails_the_row(ran, tmp_path, capsys):
    poison = next(text for text, label in SPLITS["validation"] if label == "ham")
    (tmp_path / "poisoned.py").write_text(
        "from support.spam import chance\n"
        f"def f(texts):\n    assert {poison!r} not in texts\n    return [*map(chance, texts)]\n"
    )
    ran('{kind="poisoned:f"}', task="false_positive_rate=0.1", status=3)
    assert "on 1 of the validation texts" in capsys.readouterr().err


def test_a_vote_s_certificate_is_refused(ran, capsys):
    ran('{kind="ranmask",certify=true}', status=2)
    assert "certifies a majority vote" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(10, 100, "regression"), (300, 390, "ok")]
)
def test_a_low_false_positive_rate_may_rise_by_less(before, after, verdict):
    passed = Paired(*(np.arange(10_000)[None] >= count for count in (before, after)))
    allowance = _allowance(Change("a", "a", "FPR%", None, passed, lower_is_better=True), 1)
    assert judge([passed], [allowance])[0][1] == verdict


def test_the_report_names_the_words_and_tricks_that_break_it(ran, tmp_path):
    ran(attacks='{kind="disguise",tricks=["leet"]}')
    spots = pd.read_csv(tmp_path / "run/report/weak_spots.csv")
    assert set(spots.query("what == 'edit'")["value"]) == {"leet"}
    assert set(spots.query("what == 'word'")["value"][:3]) <= set(SPAM_WORDS)
    assert set(spots["class"]) == {"spam"}
