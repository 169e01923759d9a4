import re

import numpy as np
import pandas as pd
import pytest

from support.guides import DOCS
from support.made_up_runs import change, made_up_run, report_of
from textsiege.core.records import OUTCOMES
from textsiege.reports.diagnostics import chance_warning, constant_would_do, score_flags
from textsiege.reports.flags import flags_for
from textsiege.reports.formats import markdown
from textsiege.reports.plots.curves import accuracy_demanding
from textsiege.reports.results import results_table
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.detection.task import Detection
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.tagging.task import Tagging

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
    text = markdown(report_of(run))
    assert (text.count(flag), "Flags" in text) == (2, True)
    assert (
        flag not in table_with(settings, direct="F" * 9, other="S" * 5 + "FFFF")[1]["flags"].sum()
    )


def test_few_candidates_are_flagged():
    run = made_up_run({"one": "FFFFFUUUUU"})
    for count, flags in ((3, "few-candidates"), (4, "")):
        change(run, "0-one", candidates=count)  # for eight words
        assert set(results_table(run)["flags"]) == {flags}


def test_typos_stay_out_of_the_worst_case():
    _, table = table_with({"search": "typos", "rates": [0.5]}, direct="FFSF", typos="SSFF")
    assert table["aua"].tolist() == [75, 50, 75]
    assert table["flags"].tolist() == ["constant", "not-adaptive", "constant"]


def test_the_naive_figure_stands_beside_the_verified_one():
    run = made_up_run({"one": "FFFS"})
    change(run, "0-one", draws=20)
    change(run, "0-one", 0, unconfirmed=True)
    table = results_table(run)
    assert table[["aua", "aua_naive", "lucky", "flags"]].iloc[0].tolist() == [
        75,
        50,
        1,
        "constant;lucky",
    ]
    assert "75.0 (naive 50.0)" in markdown(report_of(run))


def test_demanding_more_similarity_gives_successes_back():
    run = made_up_run({"one": "USSF"})
    change(run, "0-one", 1, similarity=0.7)
    records = list(run.records["0-one"].values())
    assert accuracy_demanding(records, np.array([0.5, 0.7, 0.8, 1])).tolist() == [25, 25, 50, 75]


@pytest.mark.parametrize(
    ("sizes", "surviving", "flagged"),
    [
        ((180, 20), (180, 1), True),
        ((100, 100), (100, 0), True),
        ((100, 0), (100, 0), True),
        ((180, 20), (180, 19), False),  # clearly above the 90% of a constant
        ((10, 10), (7, 7), False),
        ((100, 100), (70, 70), False),
        ((100, 100), (10, 10), False),  # a low figure flatters nobody
        ((50, 50, 50, 50), (13, 13, 13, 13), False),
    ],
)
def test_only_an_aua_that_flatters_is_flagged(sizes, surviving, flagged):
    labels = [label for label, size in enumerate(sizes) for _ in range(size)]
    survived = [
        n < count for size, count in zip(sizes, surviving, strict=True) for n in range(size)
    ]
    task = Classification(tuple(map(str, range(len(sizes)))))
    assert constant_would_do(labels, survived, task) == flagged


@pytest.mark.parametrize(
    ("wrong", "warning"), [(100, None), (1_000, "commonest class"), (1_900, "probably swapped")]
)
def test_a_model_at_or_below_chance_gets_a_warning(wrong, warning):
    run = made_up_run({"one": "F"}, wrong=wrong)
    found = chance_warning("base", run.predictions["p"], run.task)
    assert warning in found if warning else found is None


def test_the_glossary_lists_every_flag_and_marks_those_that_cost_a_rank():
    tasks = [Classification(), Detection(positive="1"), Tagging(), Linking(candidates="")]
    excludes_from_ranking = {
        name: flag.excludes_from_ranking for task in tasks for name, flag in flags_for(task).items()
    }
    listed = re.findall(r"^\| `([\w-]+)`( †)? \|", (DOCS / "glossary.md").read_text("utf-8"), re.M)
    assert {
        name: bool(mark) for name, mark in listed if name not in OUTCOMES
    } == excludes_from_ranking
