"""Edit budgets, the floor, and notes that name a row's own cause."""

import pytest

from support.made_up_runs import made_up_run
from textsiege.reports.boards import make_boards
from textsiege.reports.stats.causes import flag_of
from textsiege.reports.stats.contrasts import contrasts
from textsiege.reports.stats.measures import Measure, leading_measure
from textsiege.reports.stats.metrics import results_table
from textsiege.reports.stats.ranking import rank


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
                run.records[f"0-{attack}"][str(number)]["edits"] = [[0, "a", "b"]] * int(each)
    return run


def merged(*runs):
    [board] = make_boards(runs)
    return board.merged, results_table(board.merged)


def test_a_budget_counts_only_the_successes_within_it():
    table = results_table(with_edits(one="U1234FF449", two="UF41F2F43F")).set_index("attack")
    assert table[["aua_1", "aua_2", "aua_3", "aua"]].T.to_dict("list") == {
        "one": [80, 70, 60, 20],
        "two": [80, 70, 60, 40],
        "worst-case": [70, 50, 40, 10],
    }


@pytest.mark.parametrize(
    ("standing", "size", "is_at_floor"),
    [(49, 1_000, True), (50, 1_000, False), (9, 100, True), (10, 100, False), (20, 300, False)],
)
def test_the_floor_goes_by_the_best_row(standing, size, is_at_floor):
    best = with_edits("best", one="F" * standing + "1" * (size - standing))
    _, table = merged(with_edits("worst", one="1" * size), best)
    assert set(table["flags"].str.contains("floor")) == {is_at_floor}


def test_a_guesser_does_not_lift_a_board_off_the_floor():
    guesser = made_up_run({"one": "FS" * 50}, name="guesser", wrong=1_000)
    run, table = merged(with_edits(one="1" * 100), guesser)
    assert rank(run, table, Measure()).is_at_floor


def test_at_the_floor_nothing_is_ranked_and_the_widest_budget_off_it_leads():
    run, table = merged(with_edits("a", one="F" + "112" * 33), with_edits("b", one="3312" * 25))
    assert rank(run, table, Measure()).ranks == {"a": None, "b": None}
    leading = leading_measure(run, table)
    assert leading == Measure(column="aua_2")
    assert rank(run, table, leading).ranks == {"b": 1, "a": 2}


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"alpha": 0.1, "ease_in": False}, "Set ease_in = true"),
        ({"alpha": 0.1, "ease_in": True}, "Lower its alpha"),
        ({"mask_rate": 0.9}, "Lower its mask_rate"),
    ],
)
def test_a_guesser_s_note_names_the_setting_to_change(settings, remedy):
    guesser = made_up_run({"one": "FS" * 50}, name="guesser", wrong=1_000)
    guesser.manifest.defenders[0].settings = settings
    run, table = merged(with_edits(one="F1" * 50), guesser)
    assert remedy in flag_of("guessing", "guesser", run, table).text


def test_a_pair_is_at_the_floor_even_if_a_third_row_is_not():
    rows = [
        with_edits(name, one="F" * n + "1" * (100 - n))
        for name, n in zip("abc", (1, 2, 40), strict=True)
    ]
    table = contrasts(*merged(*rows)).query("on == 'one'")
    assert table.loc[
        table["flags"].str.contains("floor"), ["defender", "against"]
    ].values.tolist() == [["b", "a"]]
