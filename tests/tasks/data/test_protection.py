"""Protected spans and markers, from a row's cells."""

import pytest

from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.protection import parse_spans, protect
from textsiege.tasks.data.table import Row


@pytest.mark.parametrize(
    ("head", "tail", "shown"),
    [
        ("West Virginia", "Virginia", "[E1] West Virginia [/E1] left [E2] Virginia [/E2]"),
        ("Virginia", "West Virginia", "[E2] West Virginia [/E2] left [E1] Virginia [/E1]"),
        ("US", "iraq", "They told us the [E1] US [/E1] left [E2] Iraq [/E2]"),
        ("Ann", "Ann", "[E1] Ann [/E1] met [E2] Ann [/E2]"),
    ],
)
def test_the_words_that_a_phrase_marks(head, tail, shown):
    text = " ".join(word for word in shown.split() if not word.startswith("["))
    task = Classification(protect=["head", "tail"], mark=True)
    assert protect(Row("", 1, text, 0, {"head": head, "tail": tail}), 0, task)[0] == shown


@pytest.mark.parametrize("cell", [[[0, 3], [8, 11]], "[[0, 3], [8, 11]]", '["big", "CAT"]'])
def test_a_list_as_a_spreadsheet_holds_it(cell):
    assert parse_spans(cell, "big fat cat", "") == [(0, 3), (8, 11)]
