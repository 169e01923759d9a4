import random

import pandas as pd
import pytest

from support.made_up_runs import change, made_up_run, report_of
from textsiege.reports import report
from textsiege.reports.boards import make_boards
from textsiege.reports.edits import word_diff
from textsiege.reports.report import write_report
from textsiege.reports.results import Measure, results_table


def surviving(count, name, size=100, **options):
    return made_up_run({"one": "F" * count + "S" * (size - count)}, name=name, **options)


def ranking_of(*runs):
    return report_of(*runs).rankings[Measure()]


def test_rows_are_ranked_by_the_worst_case_and_not_by_the_mean():
    apart = made_up_run({"one": "FFFS", "two": "SSFF"}, name="apart")
    together = made_up_run({"one": "FFSS", "two": "FFSS"}, name="together")
    assert ranking_of(apart, together).ranks == {"together": 1, "apart": 2}


def test_ties_share_a_rank_and_untrustworthy_rows_have_none():
    unfinished = made_up_run({"one": "." + "F" * 99}, name="unfinished")
    runs = [surviving(10, "a"), surviving(10, "b"), surviving(5, "c"), unfinished]
    ranks = ranking_of(*runs, surviving(50, "guesser", wrong=1_000)).ranks
    assert list(ranks.items()) == [
        ("a", 1),
        ("b", 1),
        ("c", 3),
        ("guesser", None),
        ("unfinished", None),
    ]


def test_significance_is_corrected_over_all_pairs():
    two = [surviving(26, "a"), surviving(20, "b")]
    assert ranking_of(*two).contrasts[0].p_holm == 2 / 64
    ranking = ranking_of(*two, surviving(14, "c"))
    assert list(map(ranking.beaten_by, "abc")) == [["c"], [], []]


def test_one_defender_s_seeds_join_and_its_namesakes_do_not():
    first, second, other = surviving(10, "a"), surviving(30, "a"), surviving(50, "a")
    for part in ("models", "cells"):
        getattr(second.manifest, part)[0].seed = 1
    other.manifest.config["model"]["backbone"] = "other/bert"
    [board] = make_boards([first, second, first, other])
    table = results_table(board.merged).query("attack == 'one'")
    found = {name: rows["aua"].tolist() for name, rows in table.groupby("defender")}
    assert found == {"a [some/bert]": [10, 30], "a [other/bert]": [50]}


@pytest.mark.plots
@pytest.mark.long
def test_other_samples_get_another_board_and_the_order_of_runs_changes_no_byte(tmp_path):
    runs = [surviving(10, "a"), surviving(20, "b"), surviving(5, "c", size=50)]
    write_report(runs, tmp_path / "one")
    write_report(runs[::-1], tmp_path / "two")
    for path in (tmp_path / "one").iterdir():
        assert path.read_bytes() == (tmp_path / "two" / path.name).read_bytes(), path.name
    boards = pd.read_csv(tmp_path / "one/results.csv").groupby("defender")["board"].first()
    assert boards.to_dict() == {"a": 1, "b": 1, "c": 2}
    page = (tmp_path / "one/index.html").read_text("utf-8")
    assert "the samples differ (100 examples and 50 examples)" in page
    assert ("films.csv" in page, "someone" in page) == (True, False)


@pytest.mark.plots
def test_no_texts_leaves_every_text_out_and_every_figure_in(tmp_path):
    run = made_up_run({"one": "SFE"})
    run.manifest.models[0].failure = "KeyError: zebra"
    change(run, "0-one", text="zebra a", edits=[(0, "zebra", "zebras")], error="KeyError: zebra")
    change(run, "0-one", 0, adversarial="zebras a")
    for texts in (True, False):
        write_report([run], folder := tmp_path / str(texts), texts)
        assert any(b"zebra" in path.read_bytes() for path in folder.iterdir()) == texts
    assert (tmp_path / "True/results.csv").read_text() == (folder / "results.csv").read_text()


@pytest.mark.parametrize("seed", range(50))
def test_the_pieces_of_an_edit_make_up_both_texts(seed):
    rng = random.Random(seed)
    before, after = ("".join(rng.choices("ab  ,🙂\n", k=rng.randrange(20))) for _ in range(2))
    found = word_diff(before, after)
    assert "".join(kept + old for kept, old, _ in found) == before
    assert "".join(kept + new for kept, _, new in found) == after


def test_other_files_under_one_backbone_s_name_make_another_row():
    first, same, other = (surviving(10, "a") for _ in range(3))
    first.manifest.backbone_files = same.manifest.backbone_files = "some"
    other.manifest.backbone_files = "other"
    assert [len(make_boards([first, run])[0].rows) for run in (same, other)] == [1, 2]


def test_rows_from_before_and_after_a_fix_share_no_board():
    before, after = surviving(10, "a"), surviving(12, "b")
    assert len(make_boards([before, after])) == 1
    after.manifest.revisions["training"] += 1
    assert len(make_boards([before, after])) == 2


def test_only_rows_with_the_same_label_noise_are_ranked_together():
    def noisy(manifest):
        manifest["defenders"][0]["settings"]["label_noise"] = 0.3

    ranking = ranking_of(
        surviving(60, "a"),
        surviving(30, "b"),
        surviving(40, "c", edit=noisy),
        surviving(10, "d", edit=noisy),
    )
    assert list(ranking.ranks.items()) == [("a", 1), ("b", 2), ("c", 1), ("d", 2)]
    assert (ranking.beaten_by("a"), ranking.beaten_by("c")) == (["b"], ["d"])


def test_among_many_rows_each_is_tested_as_in_its_own_study():
    def smaller(manifest):
        manifest["config"]["model"]["backbone"] = "some/smaller"

    def tests_of(*runs):
        return {each[:2]: each.p_holm for each in ranking_of(*runs).contrasts}

    large = [surviving(60 + n, name) for n, name in enumerate(["baseline", *"abcde"])]
    small = [
        surviving(9 * n, name, edit=smaller) for n, name in enumerate(["baseline 2", *"uvwxyz"], 1)
    ]
    together = tests_of(*large, *small)
    assert together.pop(("baseline 2", "baseline")) < 0.05
    assert together == tests_of(*large) | tests_of(*small)


@pytest.mark.parametrize(("other", "denies"), [(11, True), (60, False)])
def test_the_page_denies_a_significant_difference_only_if_there_is_none(other, denies, tmp_path):
    write_report([surviving(10, "a"), surviving(other, "guesser", wrong=1_000)], tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert ("No difference in One Aua% between" in page) == denies
    assert ("<td>yes</td>" in page) != denies


@pytest.mark.plots
def test_over_three_boards_get_only_their_main_plot_unless_all_are_wanted(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_BOARDS_WITH_ALL_PLOTS", 1)
    runs = [made_up_run({"one": "SF" * size}) for size in (5, 6)]
    write_report(runs, tmp_path / "main")
    write_report(runs, tmp_path / "all", all_plots=True)
    main, every = (
        {path.name for path in (tmp_path / name).glob("*.png")} for name in ("main", "all")
    )
    assert main == {"board_1_aua_by_attack.png", "board_2_aua_by_attack.png"}
    assert every > main | {"board_2_accuracy_by_budget.png"}


def test_a_planned_comparison_follows_its_row_when_the_board_renames_it():
    def smaller(manifest):
        manifest["config"]["model"]["backbone"] = "some/smaller"

    def planning(manifest):
        smaller(manifest)
        manifest["defenders"][0]["against"] = ["a"]

    runs = [surviving(9, "a"), surviving(9, "a", edit=smaller), surviving(9, "b", edit=planning)]
    planned = [{*each[:2]} for each in ranking_of(*runs).contrasts if each.is_planned]
    assert planned == [{"b", "a [some/smaller]"}]
