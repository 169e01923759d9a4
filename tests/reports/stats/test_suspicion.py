import numpy as np
import pandas as pd
import pytest

from support.guides import DOCS
from support.made_up_runs import made_up_run
from textsiege.reports.plots.curves import accuracy_demanding
from textsiege.reports.stats.flags import FLAGS
from textsiege.reports.stats.metrics import results_table
from textsiege.reports.stats.suspicion import score_flags
from textsiege.reports.stats.validity import adjusted
from textsiege.reports.tables.latex import latex
from textsiege.reports.tables.markdown import markdown

SURE = 0.5 + 0.5 * np.random.default_rng(0).beta(4, 1, 200)


@pytest.mark.parametrize(
    ("confidence", "flags"),
    [
        (SURE, set()),
        (1 - (1 - SURE) / 1_000, {"saturated"}),
        (np.where(SURE > 0.7, 1, SURE), {"saturated"}),
        (0.5 + (SURE - 0.5) / 100, {"flat"}),
        (SURE.round(3), {"coarse"}),
        ((7 * SURE).round() / 7, {"coarse"}),
    ],
)
def test_scores_that_hide_their_gradations_are_flagged(confidence, flags):
    assert score_flags(pd.DataFrame({"confidence": confidence}), 2) == flags


def table_with(settings, **letters):
    run = made_up_run(letters)
    run.manifest.attacks[1].settings = settings
    return run, results_table(run).set_index("attack")


@pytest.mark.parametrize(
    ("settings", "flagged", "flag"),
    [
        ({"score": "margin"}, "direct", "margin-wins"),
        ({"search": "transfer"}, "other", "transfer-wins"),
    ],
)
def test_a_weaker_attack_that_wins_is_flagged_in_every_table(settings, flagged, flag):
    run, table = table_with(settings, direct="F" * 9, other="S" * 6 + "FFF")
    assert [flag in table.loc[row, "flags"] for row in (flagged, "worst-case")] == [True, True]
    for text in (markdown(run, results_table(run)), latex(run, results_table(run))):
        assert (text.count(flag), "Flags" in text) == (2, True)
    assert (
        flag not in table_with(settings, direct="F" * 9, other="S" * 5 + "FFFF")[1]["flags"].sum()
    )


def test_few_candidates_are_flagged():
    run = made_up_run({"one": "FFFFFUUUUU"})
    for count, flags in ((3, "few-candidates"), (4, "")):
        for record in run.records["0-one"].values():
            record["candidates"] = count  # for eight words
        assert set(results_table(run)["flags"]) == {flags}


def test_typos_stay_out_of_the_worst_case():
    _, table = table_with({"search": "typos", "rates": [0.5]}, direct="FFSF", typos="SSFF")
    assert table["aua"].tolist() == [75, 50, 75]
    assert table["flags"].tolist() == ["constant", "not-adaptive", "constant"]


def test_the_naive_figure_stands_beside_the_verified_one():
    run = made_up_run({"one": "FFFS"})
    for example, record in run.records["0-one"].items():
        record |= {"draws": 20, "unconfirmed": example == "0"}
    table = results_table(run)
    assert table[["aua", "aua_naive", "lucky", "flags"]].iloc[0].tolist() == [
        75,
        50,
        1,
        "constant;lucky",
    ]
    assert "75.0 (naive 50.0)" in markdown(run, table)


def test_demanding_more_similarity_gives_successes_back():
    records = list(made_up_run({"one": "USSF"}).records["0-one"].values())
    records[1]["similarity"] = 0.7
    assert accuracy_demanding(records, np.array([0.5, 0.7, 0.8, 1])).tolist() == [25, 25, 50, 75]


def test_the_adjusted_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        failed, broken, _ = rng.multinomial(200, [0.2, 0.6, 0.2])
        found = adjusted(
            200, failed, (rng.random((40, 1)) < 0.7).tolist() + [[None]] * (broken - 40)
        )
        covered += found["aua_valid_low"] <= 20 + 60 * 0.3 <= found["aua_valid_high"]
    assert 0.9 < covered / 200 < 0.99
    assert adjusted(10, 2, [[False, True], [False], [None], [None]])["aua_valid"] == 40
    assert adjusted(10, 2, [[False], [None, True]]) == {}


def test_the_docs_list_every_flag():
    assert [flag for flag in FLAGS if f"`{flag}`" not in (DOCS / "glossary.md").read_text()] == []
