"""differences.csv, and further test sets on a board of several runs."""

import random
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from support.made_up_runs import made_up_run, predictions, report_of
from textsiege.core.manifest import ExtraSetEntry
from textsiege.reports.contrasts import comparisons
from textsiege.reports.report import write_report
from textsiege.reports.significance import (
    USUAL_CHANGED_SHARE,
    USUAL_SEED_SPREAD,
    Paired,
    smallest_gain,
)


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


@pytest.mark.parametrize("is_alike", [True, False])
def test_two_rows_of_one_seed_vary_as_a_like_row_of_several(is_alike):
    def row(name, *survivors, edit=None):
        seeds = ({"x": "F" * count + "S" * (100 - count)} for count in survivors)
        return made_up_run(*seeds, name=name, edit=edit)

    def train(manifest):
        manifest["config"]["model"]["epochs"] = 1 if is_alike else 2

    report = report_of(row("baseline", 40, 50, 60, edit=train), row("a", 30), row("b", 42))
    found = report.tables["differences"].set_index(["measure", "on", "defender", "against"])
    examples, seeds = 0.12 * 0.88 / 99, 2 * 0.1**2
    freedom = (examples + seeds) ** 2 / (examples**2 / 99 + seeds**2 / 2)
    welch = 2 * stats.t.sf(0.12 / (examples + seeds) ** 0.5, freedom)
    p_value = float(found.loc[("aua", "x", "b", "a"), "p"])
    assert p_value == pytest.approx(welch if is_alike else 2 / 2**12, rel=0.01)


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


def planned_of(tmp_path, against=()):
    def named(manifest):
        manifest["defenders"][0]["against"] = against

    runs = [
        made_up_run({"x": "S" * 20}, name="baseline"),
        made_up_run({"x": "F" * 6 + "S" * 14}, name="a"),
        made_up_run({"x": "F" * 13 + "S" * 7}, name="b", edit=named),
        made_up_run({"x": "S" * 20}, name="c"),
    ]
    found = written(tmp_path, runs, "differences.csv").query("measure == 'aua' and on == 'x'")
    return {(row.defender, row.against): (row.planned, row.p_holm) for row in found.itertuples()}


def test_only_the_comparisons_with_the_baseline_are_corrected_together(tmp_path):
    found = planned_of(tmp_path)
    assert [pair for pair in found if found[pair][0]] == [(name, "baseline") for name in "abc"]
    assert found["a", "baseline"][1] == pytest.approx(2 * 2 / 2**6)  # the second of three
    assert found["b", "a"] == (False, pytest.approx(4 * 2 / 2**7))  # the third of all six


def test_a_defender_may_name_its_own_comparisons(tmp_path):
    found = planned_of(tmp_path, ["a", "a row of another board"])
    assert {pair for pair in found if found[pair][0]} == {
        ("a", "baseline"), ("b", "a"), ("c", "baseline"),
    }  # fmt: skip
    assert found["b", "a"][1] == pytest.approx(3 * 2 / 2**7, abs=1e-4)


def test_the_full_report_has_the_planned_comparisons(tmp_path):
    planned_of(tmp_path)
    lines = (tmp_path / "results.md").read_text().splitlines()
    rows = [line.split("|")[1:3] for line in lines if re.match(r"\| \w against", line)]
    assert [pair.strip() for pair, _ in rows] == [f"{name} against baseline" for name in "abc"]
    assert re.fullmatch(r" *\+65.0 \(.*\), p under 0.001 ", rows[1][1])


def test_another_baseline_s_rows_do_not_change_a_verdict():
    def family_of_a(names):
        families = comparisons({name: name.endswith("large") for name in names}, {})
        return next(each for each in families if ("baseline", "a") in each), families

    alone, _ = family_of_a(["baseline", "a", "b"])
    beside, families = family_of_a(["baseline", "a", "b", "baseline large", "a large"])
    assert alone == beside
    assert sum(map(len, families)) == 5 * 4 / 2
    assert sum(sum(each.values()) for each in families) == 3


@pytest.mark.parametrize(
    ("kind", "folder", "first_seed", "is_paired"),
    [
        ("normalise", "baseline", 0, True),
        ("stabilizer", None, 0, True),
        ("stabilizer", None, 1, False),
        ("pgd", None, 0, False),
    ],
)
def test_a_row_on_the_baseline_s_weights_is_paired_by_seed(
    tmp_path, kind, folder, first_seed, is_paired
):
    def row(name, gain, kind, folder=None, first_seed=0):
        def edit(manifest):
            manifest["config"]["defenders"][0]["kind"] = kind
            for each in manifest["models"] + manifest["cells"]:
                each["seed"] += first_seed
            for model in manifest["models"]:
                model["folder"] = folder

        seeds = ({"x": ("F" * (gain + own)).ljust(100, "S")} for own in (0, 25, 50))
        return made_up_run(*seeds, name=name, edit=edit)

    runs = [row("baseline", 10, "baseline"), row("other", 30, kind, folder, first_seed)]
    found = written(tmp_path, runs, "differences.csv").query("measure == 'aua' and on == 'x'")
    assert found["points"].tolist() == [20]
    assert (found["p"].item() < 0.001) == is_paired == (found["low"].item() > 0)


@pytest.mark.parametrize("seed", range(10))
def test_each_pair_is_tested_once_and_a_named_one_always(seed):
    rng = random.Random(seed)
    names = [f"{rng.choice(['baseline', 'a', 'b', 'c'])} {n}" for n in range(rng.randint(2, 40))]
    named = [rng.sample(names, 2) for _ in range(3)]
    against = {name: [other] for name, other in named}
    families = comparisons({name: rng.randrange(2) for name in names}, against)
    pairs = [(frozenset(pair), each[pair]) for each in families for pair in each]
    assert len(dict(pairs)) == len(pairs)
    assert all(dict(pairs)[frozenset([name, other])] for name, [other] in against.items())


@pytest.mark.parametrize(("examples", "seeds", "tests"), [(500, 1, 6), (1_000, 3, 5), (200, 1, 1)])
def test_the_smallest_gain_is_found_about_four_times_in_five(examples, seeds, tests):
    rng, gain = np.random.default_rng(0), smallest_gain(examples, seeds, tests) / 100
    changed = USUAL_CHANGED_SHARE

    def is_found():
        shares = [(changed - gain) / 2, (changed + gain) / 2, 1 - changed]
        change = rng.choice([-1, 1, 0], examples, p=shares)
        sides = [np.tile(change == sign, (seeds, 1)) for sign in (-1, 1)]
        if seeds > 1:
            sides = [side + rng.normal(0, USUAL_SEED_SPREAD, (seeds, 1)) for side in sides]
        return Paired(*sides).p_value * tests <= 0.05

    assert 0.72 < np.mean([is_found() for _ in range(400)]) < 0.9
