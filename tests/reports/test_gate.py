from dataclasses import dataclass, replace
from xml.etree import ElementTree

import pytest

from support.errors import refused
from support.made_up_runs import change, made_up_run, predictions
from textsiege.core.metrics import Ratio, TaskMetrics
from textsiege.reports.flags import FAILURE_FLAGS
from textsiege.reports.gate.decision import compare
from textsiege.reports.gate.output import comparison_markdown, junit
from textsiege.tasks.classification.task import Classification

ROBUST = "F" * 100


def with_broken(count, **options):
    return made_up_run({"one": "S" * count + ROBUST[count:]}, **options)


@pytest.mark.parametrize(
    ("broken", "max_drop", "verdict", "failed", "failed_if_strict"),
    [
        (0, 1, "ok", False, False),
        (1, 1, "ok", False, False),
        (6, 1, "unclear", False, True),  # p is 2 / 64, and twice that after Holm's correction
        (7, 1, "regression", True, True),
        (7, 7, "ok", False, False),
    ],
)
def test_a_fall_must_be_large_and_significant(broken, max_drop, verdict, failed, failed_if_strict):
    runs = with_broken(0), with_broken(broken, name="renamed")
    found = compare(*runs, max_drop)
    assert [change.verdict for change in found.changes] == ["ok", verdict]
    assert (found.failed, compare(*runs, max_drop, True).failed) == (failed, failed_if_strict)
    assert ("A sample of about" in comparison_markdown(found)) == (verdict == "unclear")
    assert len(ElementTree.fromstring(junit(found)).findall(".//failure")) == failed


def test_clean_accuracy_is_gated_on_the_whole_split_and_a_gain_passes():
    better, worse = with_broken(0), with_broken(0, wrong=540)
    clean, *_ = compare(better, worse, 1).changes
    assert (clean.paired.points, clean.paired.lost, clean.verdict) == (-2, 40, "regression")
    assert compare(worse, better, 1).changes[0].verdict == "improvement"


class FindingMetrics(TaskMetrics):
    def counts(self, answer, label):
        return {"found": answer and label, "there": label, "claimed": answer}

    def shares(self, totals):
        if self.task.in_f1:
            return {"clean": Ratio(2 * totals["found"], totals["there"] + totals["claimed"])}
        return {"clean": Ratio(totals["found"], totals["there"])}


@dataclass(frozen=True)
class Finding(Classification):
    in_f1: bool = False
    metrics = property(FindingMetrics)


@pytest.mark.parametrize(("in_f1", "points"), [(False, -40), (True, -25)])
def test_the_gate_goes_by_the_task_s_own_clean_figure(in_f1, points):
    task = Finding(("bad", "good"), in_f1=in_f1)

    def missing(count):
        clean = predictions(task, ((int(n < 40), int(count <= n < 40)) for n in range(2_000)))
        return replace(with_broken(0), task=task, predictions={"p": clean})

    clean, *_ = compare(missing(0), missing(16), 1).changes  # accuracy falls by only 0.8
    assert (clean.paired.points, clean.verdict) == (pytest.approx(points), "regression")
    if in_f1:  # F1 is 2r / (1 + r) of the recall r, so its error follows from the binomial's
        error = 100 * 2 / 1.6**2 * (0.6 * 0.4 / 39) ** 0.5
        assert clean.paired.interval == pytest.approx(
            (-25 - 2.02 * error, -25 + 2.02 * error), 0.01
        )
    else:
        assert clean.paired.p_value == pytest.approx(2 / 2**16)


def test_the_worst_case_can_fall_while_no_attack_does():
    base = made_up_run({"one": "SF" * 20, "two": "SF" * 20})
    new = made_up_run({"one": "SF" * 20, "two": "FS" * 20})
    assert [change.paired.points for change in compare(base, new, 1).changes] == [0, 0, 0, -50]


def test_newly_broken_examples_are_shown_as_text():
    new = with_broken(12, name="<b>|\x1b")
    change(new, "0-one", 0, text="@a <i>film", adversarial="@a <i>fi lm", edits=[])
    found = compare(with_broken(0), new, 1)
    markdown = comparison_markdown(found)
    assert "(10 of 12)" in markdown
    assert r"bad read as good: @&#8288;a \<i\><del>film</del><ins>fi lm</ins>" in markdown
    assert r"\<b\>\|\\x1b" in markdown
    assert "film" not in comparison_markdown(found, texts=False).replace("films", "")
    assert ElementTree.fromstring(junit(found)).get("failures") == "1"


@pytest.mark.parametrize(
    ("letters", "edit", "cause"),
    [
        (ROBUST[:50], lambda m: None, "samples differ"),
        ("." + ROBUST[1:], lambda m: None, "incomplete"),
        ("EE" + ROBUST[2:], lambda m: None, "unreliable"),
        (ROBUST, lambda m: m["models"][0].update(failure="no memory"), "crashed"),
        (ROBUST, lambda m: m["attacks"][0].update(settings={"candidates": 3}), "settings"),
        (ROBUST, lambda m: m["attacks"][0].update(code="other"), "code"),
        (ROBUST, lambda m: m["attacks"][0].update(sources=["key"]), "different models"),
        (ROBUST, lambda m: m["config"]["attacks"][0].update(kind="pwws"), "attacks differ"),
        (ROBUST, lambda m: m["config"].update(precision="int8"), "precisions"),
        (ROBUST, lambda m: m["resources"].update(keys={"stopwords": "own"}), "stop words"),
        (ROBUST, lambda m: m["revisions"].update(attacks=0), "(attacks)"),
        (ROBUST, lambda m: m["revisions"].update(training=0), "(training)"),
        (ROBUST, lambda m: m["data"].update(attack_field="text_pair"), "different texts"),
        (ROBUST, lambda m: m["data"].update(keys={"test": "x"}, classes=["good", "bad"]), "data"),
    ],
)
def test_runs_that_measure_other_things_are_refused(letters, edit, cause):
    new = made_up_run({"one": letters}, edit=edit)
    for runs in ((with_broken(0), new), (new, with_broken(0))):
        with refused("run-unfinished" if cause in FAILURE_FLAGS else "runs-differ", cause):
            compare(*runs, 1)


def test_a_refusal_names_the_setting_of_an_attack_that_differs():
    base, new = (
        with_broken(0, edit=lambda m, score=score: m["attacks"][0]["settings"].update(score=score))
        for score in ("probability", "log-odds")
    )
    with refused("runs-differ", "score probability against log-odds"):
        compare(base, new, 1)


def test_the_same_labels_in_another_order_of_classes_compare():
    new = with_broken(
        0, edit=lambda m: m["data"].update(keys={"test": "other"}, classes=["GOOD", "BAD"])
    )
    new.predictions["p"][["label", "prediction"]] ^= 1
    assert [change.paired.points for change in compare(with_broken(0), new, 1).changes] == [0, 0]


def test_attacks_of_one_title_each_keep_their_row():
    runs = [made_up_run({"one": one * 20, "two": "F" * 20}) for one in "FS"]
    for each in (attack for run in runs for attack in run.manifest.attacks):
        each.title = "Same"
    assert [change.paired.points for change in compare(*runs, 1).changes] == [0, -100, 0, -100]


def test_a_rise_behind_coarse_scores_is_no_improvement():
    base, new = (made_up_run({"one": letter * 40}) for letter in "SF")
    assert compare(base, new, 1).changes[-1].verdict == "improvement"
    new.profiles[new.manifest.models[0].predictions] = {"score_flags": ["coarse"]}
    assert compare(base, new, 1).changes[-1].verdict == "ok"
