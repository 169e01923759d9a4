"""Figures that flatter: a large class that hides a small one, swapped labels, and errors."""

import pandas as pd
import pytest

from textsiege import bench

HAM = [(f"see you at the station at {n} then", "ham") for n in range(36)]
SPAM = [(f"you have won a prize of {n} pounds", "spam") for n in range(4)]


def keyword_filter(texts):
    return [[0.5 + len(text) / 1e3, float("prize" in text.split())] for text in texts]


def evaluated(function, rows, folder, **keys):
    options = {"config": {"data": {"labels": ["ham", "spam"]}} | keys}
    return bench.evaluate(function, None, rows, attacks="deepwordbug", out=folder, **options).table


def test_a_filter_that_misses_all_spam_does_not_hide_behind_the_ham(tmp_path):
    table = evaluated(keyword_filter, HAM + SPAM, tmp_path)
    assert list(table["aua"]) == [90, 90]
    assert all("constant" in flags.split(";") for flags in table["flags"])
    by_class = pd.read_csv(tmp_path / "report/results_by_class.csv").query(
        "attack == 'deepwordbug'"
    )
    columns = ["class", "test_n", "n", "clean", "aua", "suc"]
    assert by_class[columns].values.tolist() == [
        ["ham", 36, 36, 100, 100, 0],
        ["spam", 4, 4, 100, 0, 100],
    ]
    pooled = (by_class["queries"] * by_class["n"]).sum() / 40
    assert pooled == pytest.approx(table["queries"][0], abs=1e-3)
    assert "model, spam</th>" in (tmp_path / "report/index.html").read_text()


def test_swapped_labels_are_said_to_be_below_chance(tmp_path, capsys):
    table = evaluated(
        lambda texts: [row[::-1] for row in keyword_filter(texts)], HAM + SPAM, tmp_path
    )
    assert "below-chance" in table["flags"][0]
    assert "below chance. The labels are probably swapped" in capsys.readouterr().err


def test_an_error_counts_in_sample_clean_only_if_the_clean_text_was_right(tmp_path):
    def fragile(texts):
        if any(text == HAM[0][0] or ("pounds" in text and "prize" not in text) for text in texts):
            raise ValueError("no")
        return keyword_filter(texts)

    row = evaluated(fragile, HAM[:6] + SPAM, tmp_path).iloc[0]
    assert (row["error"], row["clean"], row["sample_clean"]) == (5, 90, 90)


def test_a_function_is_not_said_to_be_quantised(tmp_path):
    table = evaluated(keyword_filter, HAM[:4] + SPAM, tmp_path, precision="int8")
    assert set(table["precision"]) == {"float32"}
    assert "Searched in" not in (tmp_path / "report/results.md").read_text()
