"""differences.csv, and further test sets on a board of several runs."""

from dataclasses import replace

import pandas as pd
import pytest

from support.made_up_runs import made_up_run, predictions
from textsiege.core.manifest import ExtraSetEntry
from textsiege.reports.report import write_report


def written(tmp_path, runs, name):
    write_report(runs, tmp_path)
    return pd.read_csv(tmp_path / name, keep_default_na=False)


def with_set(run, data, right):
    key = f"{data}-{right}"
    run.manifest.models[0].test_sets = [ExtraSetEntry("hard", data, key)]
    return replace(
        run, test_sets={key: predictions(run.task, [(1, int(n < right)) for n in range(10)])}
    )


def test_each_difference_is_the_hand_calculated_one(tmp_path):
    runs = [
        made_up_run({"x": "SSSSSSFF", "y": "FFFFFFFS"}, name="a", wrong=500),
        made_up_run({"x": "FFFFFFFF", "y": "FFFFFFFS"}, name="b", wrong=400),
        made_up_run({"x": "SSSSSSFF", "y": "FFFFFFF."}, name="c", wrong=500),
    ]
    found = written(tmp_path, runs, "differences.csv")
    found = found.set_index(["measure", "on", "defender", "against"])
    gain = found.loc["aua", "x", "b", "a"]
    assert (gain["points"], gain["p"]) == pytest.approx((75, 2 / 2**6), abs=1e-4)
    assert gain["p_holm"] == pytest.approx(3 * 2 / 2**6, abs=1e-4)
    assert 0 < gain["low"] < 75 < gain["high"]
    assert found.loc[("aua", "x", "c", "b"), "points"] == -75
    assert found.loc[("clean", "", "b", "a"), "points"] == 5
    # An unfinished row is in no pair.
    assert [key[2:] for key in found.index if key[1] in ("y", "worst-case")] == [("b", "a")] * 2


@pytest.mark.plots
def test_only_the_same_texts_share_a_column(tmp_path):
    given = [("a", "same", 3), ("b", "same", 9), ("c", "other", 5)]
    runs = [with_set(made_up_run({"x": "SF"}, name=n), data, right) for n, data, right in given]
    runs.append(made_up_run({"x": "SF"}, name="d"))
    found = written(tmp_path, runs, "test_sets.csv")
    assert found[["defender", "test_set", "accuracy"]].to_numpy().tolist() == [
        ["a", "hard [same]", 30], ["b", "hard [same]", 90], ["c", "hard [other]", 50],
    ]  # fmt: skip
    differences = pd.read_csv(tmp_path / "differences.csv")
    assert differences[differences["measure"] == "accuracy"]["points"].tolist() == [60]


def test_a_model_in_two_runs_keeps_the_sets_of_both(tmp_path):
    runs = [with_set(made_up_run({"x": "SF"}), data, 3) for data in ("one", "two")]
    for given in (runs, runs[::-1]):
        found = written(tmp_path, given, "test_sets.csv")
        assert found["test_set"].tolist() == ["hard [one]", "hard [two]"]


def test_a_set_with_many_errors_has_a_note_and_no_figure(tmp_path):
    run = with_set(made_up_run({"x": "SF"}), "one", 3)
    run.test_sets["one-3"].loc[0, ["prediction", "error", "right"]] = None, True, False
    write_report([run], tmp_path)
    assert not (tmp_path / "test_sets.csv").exists()
    assert "raised an error on 1 texts of hard" in (tmp_path / "results.md").read_text()
