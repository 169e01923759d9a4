"""The project's leaderboard and findings follow from studies/results, and from nothing else.

They are checked against the files that `sources.txt` lists, so that a new file passes by itself.
"""

import re
import runpy

import pytest

from support.paths import ROOT
from textsiege.bench.store.result_file import runs_in
from textsiege.reports.boards import make_boards
from textsiege.reports.report import write_report
from textsiege.reports.results import results_table

LEADERBOARD = ROOT / "studies/leaderboard"
REMEDY = "Run `make leaderboard`."
FINDINGS = runpy.run_path(str(ROOT / "studies/findings.py"))


def unpadded(text):
    """Without the padding and rules of Markdown tables, which vary with tabulate's version."""
    return re.sub(r" *\|(?: *:?-{2,}:?)? *", "|", text)


@pytest.fixture(scope="module")
def runs_by_file():
    paths = sorted((ROOT / "studies/results").iterdir())
    return {path.name: runs_in(path) for path in paths}


@pytest.fixture(scope="module")
def published(runs_by_file):
    names = (LEADERBOARD / "sources.txt").read_text().split()
    return [run for name in names for run in runs_by_file[name]]


@pytest.mark.long
def test_every_result_joins_a_board_with_a_baseline(runs_by_file):
    for board in make_boards([run for runs in runs_by_file.values() for run in runs]):
        assert any(name.startswith("baseline") for name in board.rows), list(board.rows)
        assert results_table(board.merged)["aua"].notna().all()


@pytest.mark.long
def test_the_docs_tables_are_those_of_the_results(published):
    studies = FINDINGS["Studies"](published)
    for path in FINDINGS["PAGES"]:
        page = path.read_text("utf-8")
        assert "<!-- table: board" in page
        assert unpadded(FINDINGS["filled"](page, studies)) == unpadded(page), REMEDY


@pytest.mark.long
def test_the_leaderboard_is_the_report_of_the_results(published, tmp_path, monkeypatch):
    monkeypatch.setattr("textsiege.reports.report.write_plots", lambda *_: {})
    write_report(published, tmp_path, texts=False)
    for name in ("results.md", *(path.name for path in tmp_path.glob("*.csv"))):
        old, new = (unpadded((each / name).read_text("utf-8")) for each in (LEADERBOARD, tmp_path))
        is_same = old == new  # pytest would take minutes to show the difference
        assert is_same, f"{name} differs. {REMEDY}"


@pytest.mark.parametrize(
    ("figures", "published_gain", "verdict"),
    [
        ((4, 1, 7, 0.04), None, "Holds"),
        ((4, 1, 7, 0.04), 6, "Holds"),
        ((4, 1, 7, 0.04), 12, "Holds, less than published"),
        ((4, 1, 7, 0.06), None, "Cannot tell"),
        ((-4, -7, -1, 0.04), None, "Does not hold"),
        ((0, -3, 3, 1), None, "Cannot tell"),
        ((0, -3, 3, 1), 12, "Less than published"),
        ((0, -3, 3, 1, "floor"), 12, "Cannot tell"),
        ((30, 20, 40, 0, "budget;guessing"), 12, "Cannot tell"),
    ],
)
def test_a_verdict(figures, published_gain, verdict):
    assert FINDINGS["Difference"](*figures).verdict(published_gain) == verdict


def test_imdb_has_each_review_once_whatever_the_order_of_its_copy():
    splits_of = runpy.run_path(str(ROOT / "studies/imdb_files.py"))["splits_of"]
    rows = [(f"review {number}", "positive") for number in range(700)]
    train, test = rows[:620] + rows[:5], rows[600:]
    splits = splits_of(train, test)
    assert sorted(row for split in splits.values() for row in split) == sorted(rows)
    assert set(splits["test"]) == set(test)
    assert (len(splits["validation"]), len(splits["train"])) == (500, 100)
    assert splits_of(train[::-1], test[::-1]) == splits
