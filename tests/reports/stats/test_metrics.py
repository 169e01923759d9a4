import random

import numpy as np
import pytest

from support.made_up_runs import made_up_run
from textsiege.reports.plots.curves import accuracy_within
from textsiege.reports.predictions import prediction_table
from textsiege.reports.stats.intervals import rate
from textsiege.reports.stats.metrics import results_table


def rows(**attacks):
    return results_table(made_up_run(attacks)).set_index("attack")


def test_the_four_metrics_by_hand():
    row = rows(one="USSSF").loc["one"]
    assert row[["n", "skipped", "success", "failed", "error"]].tolist() == [5, 1, 3, 1, 0]
    assert row[["clean", "sample_clean", "aua", "suc"]].tolist() == [75, 80, 20, 75]
    assert row["queries"] == (20 + 30 + 40 + 50) / 4
    assert (row["words_changed"], row["flags"]) == (25, "")


@pytest.mark.parametrize(("k", "n", "low", "high"), [(191, 1000, 16.78, 21.65), (0, 100, 0, 3.70)])
def test_wilson_intervals(k, n, low, high):
    found = rate("aua", k, n)
    assert (found["aua_low"], found["aua_high"]) == pytest.approx((low, high), abs=0.005)


def test_an_error_is_never_robust():
    table = rows(one="FFEE", two="FFFS")
    assert table.loc["one", ["aua", "aua_with_errors", "suc"]].tolist() == [50, 100, 0]
    assert table.loc["worst-case", ["failed", "error", "success"]].tolist() == [2, 1, 1]
    assert table["flags"].tolist() == ["errors;unreliable", "constant", "errors;unreliable"]
    assert rows(one="E" + "F" * 99).loc["one", "flags"] == "constant;errors"


def test_a_rate_of_nothing_is_undefined():
    row = rows(one="UU").loc["one"]
    assert row["aua"] == 0
    assert row[["suc", "queries"]].isna().all()


def test_the_worst_case_is_by_example():
    assert rows(one="SFF", two="FSF")["aua"].round(1).tolist() == [66.7, 66.7, 33.3]


def test_an_unfinished_cell_gives_no_rate():
    table = rows(one="SF.", two="SFF")
    assert table["aua"].isna().tolist() == [True, False, True]
    assert table["flags"].tolist() == ["incomplete", "constant", "incomplete"]


@pytest.mark.parametrize("seed", range(20))
def test_invariants_on_random_outcomes(seed):
    rng = random.Random(seed)
    wrong = [rng.random() < 0.2 for _ in range(30)]
    table = rows(**{a: "".join("U" if w else rng.choice("SFF") for w in wrong) for a in "abc"})
    assert (table[["skipped", "success", "failed", "error"]].sum(axis=1) == 30).all()
    np.testing.assert_allclose(table["aua"], table["sample_clean"] * (1 - table["suc"] / 100))
    assert table.loc["worst-case", "aua"] == table["aua"].min()
    assert table["aua"].between(table["aua_low"], table["aua_high"]).all()


def test_the_budget_curve_runs_from_sample_accuracy_to_aua():
    records = list(made_up_run({"one": "USSF"}).records["0-one"].values())
    assert accuracy_within(records, np.array([1, 19, 20, 30, 99])).tolist() == [75, 75, 50, 25, 25]


def test_a_model_that_gives_one_class_is_flagged():
    run = made_up_run({"one": "UUFF"})
    constant = run.predictions["p"].assign(prediction=0).to_dict("records")
    run.predictions["p"] = prediction_table(constant, run.task)
    assert set(results_table(run)["flags"]) == {"guessing"}


@pytest.mark.parametrize("seed", range(20))
def test_an_error_never_raises_aua_and_the_order_of_records_changes_nothing(seed):
    rng = random.Random(seed)
    letters = {attack: "".join(rng.choices("SFFE", k=20)) for attack in "ab"}
    table, mended = (
        rows(**letters),
        rows(**{a: each.replace("E", "F") for a, each in letters.items()}),
    )
    assert (table["aua"] <= mended["aua"]).all()
    np.testing.assert_allclose(table["aua_with_errors"], mended["aua"])
    run = made_up_run(letters)
    rng.shuffle(run.manifest.data.sample)
    assert results_table(run).set_index("attack").round(9).equals(table.round(9))
