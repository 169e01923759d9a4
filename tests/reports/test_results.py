import random

import numpy as np
import pytest

from support.made_up_runs import change, made_up_run, predictions, report_of
from textsiege.reports.plots.curves import accuracy_within
from textsiege.reports.results import Measure, results_table


def rows(**attacks):
    return results_table(made_up_run(attacks)).set_index("attack")


def test_the_four_metrics_by_hand():
    row = rows(one="USSSF").loc["one"]
    assert row[["n", "skipped", "success", "failed", "error"]].tolist() == [5, 1, 3, 1, 0]
    assert row[["clean", "sample_clean", "aua", "suc"]].tolist() == [75, 80, 20, 75]
    assert row["queries"] == (20 + 30 + 40 + 50) / 4
    assert (row["words_changed"], row["flags"]) == (25, "")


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


@pytest.mark.parametrize("seed", range(8))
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
    run.predictions["p"] = predictions(run.task, [(0, 0), (1, 0)] * 1_000)
    assert set(results_table(run)["flags"]) == {"guessing"}


@pytest.mark.parametrize("seed", range(8))
def test_an_error_never_raises_aua_and_the_order_of_records_changes_nothing(seed):
    rng = random.Random(seed)
    letters = {attack: "".join(rng.choices("SFFE", k=20)) for attack in "ab"}
    table, fixed = (
        rows(**letters),
        rows(**{a: each.replace("E", "F") for a, each in letters.items()}),
    )
    assert (table["aua"] <= fixed["aua"]).all()
    np.testing.assert_allclose(table["aua_with_errors"], fixed["aua"])
    run = made_up_run(letters)
    rng.shuffle(run.manifest.data.sample)
    assert results_table(run).set_index("attack").round(9).equals(table.round(9))


def with_edits(name="base", **counts):
    """Each attack has a digit for a success with that many edits, or an outcome's letter."""
    letters = {
        attack: "".join("S" if each.isdigit() else each for each in text)
        for attack, text in counts.items()
    }
    run = made_up_run(letters, name=name)
    for attack, text in counts.items():
        for number, each in enumerate(text):
            if each.isdigit():
                change(run, f"0-{attack}", number, edits=[(0, "a", "b")] * int(each))
    return run


def test_a_budget_counts_only_the_successes_within_it():
    table = results_table(with_edits(one="U1234FF449", two="UF41F2F43F")).set_index("attack")
    assert table[["aua_1", "aua_2", "aua_3", "aua"]].T.to_dict("list") == {
        "one": [80, 70, 60, 20],
        "two": [80, 70, 60, 40],
        "worst-case": [70, 50, 40, 10],
    }


@pytest.mark.parametrize(
    ("surviving", "size", "is_at_floor"),
    [(49, 1_000, True), (50, 1_000, False), (9, 100, True), (10, 100, False), (20, 300, False)],
)
def test_the_floor_goes_by_the_best_row(surviving, size, is_at_floor):
    best = with_edits("best", one="F" * surviving + "1" * (size - surviving))
    table = report_of(with_edits("worst", one="1" * size), best).results.table
    assert set(table["flags"].str.contains("floor")) == {is_at_floor}


def test_a_guesser_does_not_lift_a_board_off_the_floor():
    guesser = made_up_run({"one": "FS" * 50}, name="guesser", wrong=1_000)
    report = report_of(with_edits(one="1" * 100), guesser)
    assert report.rankings[Measure()].is_at_floor


def test_at_the_floor_nothing_is_ranked_and_the_widest_budget_off_it_leads():
    report = report_of(with_edits("a", one="F" + "112" * 33), with_edits("b", one="3312" * 25))
    assert report.rankings[Measure()].ranks == {"a": None, "b": None}
    leading = report.results.leading_measure
    assert leading == Measure(column="aua_2")
    assert report.rankings[leading].ranks == {"b": 1, "a": 2}


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"alpha": 0.1, "ease_in": False}, "Set ease_in = true"),
        ({"alpha": 0.1, "ease_in": True}, "Lower its alpha"),
        ({"mask_rate": 0.9}, "Lower its mask_rate"),
    ],
)
def test_a_guesser_s_note_names_the_setting_to_change(settings, fix):
    guesser = made_up_run({"one": "FS" * 50}, name="guesser", wrong=1_000)
    guesser.manifest.defenders[0].settings = settings
    report = report_of(with_edits(one="F1" * 50), guesser)
    assert fix in report.results.flag_note("guessing", "guesser")


def test_a_pair_is_at_the_floor_even_if_a_third_row_is_not():
    rows = [
        with_edits(name, one="F" * n + "1" * (100 - n))
        for name, n in zip("abc", (1, 2, 40), strict=True)
    ]
    table = report_of(*rows).tables["differences"].query("on == 'one'")
    assert table.loc[
        table["flags"].str.contains("floor"), ["defender", "against"]
    ].values.tolist() == [["b", "a"]]
