import random
import tomllib

import pandas as pd
import pytest

from support.made_up_runs import made_up_run
from textsiege.reports.boards import make_boards
from textsiege.reports.edits import pieces
from textsiege.reports.origins import Origin
from textsiege.reports.report import write_report
from textsiege.reports.stats.measures import Measure
from textsiege.reports.stats.metrics import results_table
from textsiege.reports.stats.ranking import rank


def standing(count, name, size=100, **options):
    return made_up_run({"one": "F" * count + "S" * (size - count)}, name=name, **options)


def ranking_of(*runs):
    [board] = make_boards(runs)
    return rank(board.merged, results_table(board.merged), Measure())


def test_rows_are_ranked_by_the_worst_case_and_not_by_the_mean():
    apart = made_up_run({"one": "FFFS", "two": "SSFF"}, name="apart")
    together = made_up_run({"one": "FFSS", "two": "FFSS"}, name="together")
    assert ranking_of(apart, together).ranks == {"together": 1, "apart": 2}


def test_ties_share_a_rank_and_untrustworthy_rows_have_none():
    unfinished = made_up_run({"one": "." + "F" * 99}, name="unfinished")
    runs = [standing(10, "a"), standing(10, "b"), standing(5, "c"), unfinished]
    ranks = ranking_of(*runs, standing(50, "guesser", wrong=1_000)).ranks
    assert list(ranks.items()) == [
        ("a", 1),
        ("b", 1),
        ("c", 3),
        ("guesser", None),
        ("unfinished", None),
    ]


def test_significance_is_corrected_over_all_pairs():
    two = [standing(26, "a"), standing(20, "b")]
    assert ranking_of(*two).contrasts[0].p_holm == 2 / 64
    ranking = ranking_of(*two, standing(14, "c"))
    assert list(map(ranking.beaten_by, "abc")) == [["c"], [], []]


def test_one_defender_s_seeds_join_and_its_namesakes_do_not():
    first, second, other = standing(10, "a"), standing(30, "a"), standing(50, "a")
    for part in ("models", "cells"):
        getattr(second.manifest, part)[0].seed = 1
    other.manifest.config["model"]["backbone"] = "other/bert"
    [board] = make_boards([first, second, first, other])
    table = results_table(board.merged).query("attack == 'one'")
    found = {name: rows["aua"].tolist() for name, rows in table.groupby("defender")}
    assert found == {"a [some/bert]": [10, 30], "a [other/bert]": [50]}


@pytest.mark.plots
def test_other_samples_get_another_board_and_the_order_of_runs_changes_no_byte(tmp_path):
    runs = [standing(10, "a"), standing(20, "b"), standing(5, "c", size=50)]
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
    for record in run.records["0-one"].values():
        record |= {"text": "zebra a", "adversarial": record["adversarial"] and "zebras a"}
        record |= {"edits": [[0, "zebra", "zebras"]], "error": "KeyError: zebra"}
    for texts in (True, False):
        write_report([run], folder := tmp_path / str(texts), texts)
        assert any(b"zebra" in path.read_bytes() for path in folder.iterdir()) == texts
    assert (tmp_path / "True/results.csv").read_text() == (folder / "results.csv").read_text()


@pytest.mark.parametrize("seed", range(50))
def test_the_pieces_of_an_edit_make_up_both_texts(seed):
    rng = random.Random(seed)
    before, after = ("".join(rng.choices("ab  ,🙂\n", k=rng.randrange(20))) for _ in range(2))
    found = pieces(before, after)
    assert "".join(kept + old for kept, old, _ in found) == before
    assert "".join(kept + new for kept, _, new in found) == after


def test_a_manifest_without_the_backbone_s_key_joins_one_with_it():
    old, new, other = (standing(10, "a") for _ in range(3))
    new.manifest.backbone_files, other.manifest.backbone_files = "some", "other"
    assert [len(make_boards(runs)[0].rows) for runs in ([old, new], [new, other])] == [1, 2]


def test_a_row_s_config_names_no_folder_and_keeps_its_splits_apart():
    run = standing(10, "a")
    run.manifest.config["data"] = {"train": "/me/a/data.csv", "test": "/me/b/data.csv"}
    run.manifest.config["defenders"][0]["words"] = "/me/words.txt"
    config = tomllib.loads(Origin(run, "a").config_text([0]))
    assert config["data"] == {"train": "train/data.csv", "test": "test/data.csv"}
    assert config["defenders"][0]["words"] == "words.txt"


def test_a_row_states_its_own_epochs_and_rate():
    own = {"epochs": 7, "learning_rate": 0.5}
    run = made_up_run(
        {"a": "SF"}, edit=lambda manifest: manifest["defenders"][0].update(settings=own)
    )
    assert Origin(run, "base").training.endswith("7 epochs, rate 0.5")
