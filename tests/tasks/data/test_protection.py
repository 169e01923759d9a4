"""Protected spans and markers, from a row's cells."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys
from collections import Counter

import datasets
import openpyxl
import pandas as pd
import pytest

from support.errors import refused
from support.loading import CLEAN, EXPECTED, LONG, NUMBERS, OUTPUTS, STRAY, TABLE, as_outputs, configured, lines, load, options_in, pairs_of, refusal, with_warnings, written
from support.reviews import reviews
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.demo import wordnet_topics
from textsiege.tasks.data.formats import data_file
from textsiege.tasks.data.protection import parse_spans, protect
from textsiege.tasks.data.table import MAX_CHARACTERS, Row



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


