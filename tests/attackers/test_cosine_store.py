"""The sentence encoder's cosines, kept between runs."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from support.reviews import reviews
from support.rules import attack_all, settings_of, target
from textsiege.attackers.resources import cosine_store
from textsiege.attackers.resources.cosine_store import CosineStore

PAIRS = [("a secret", "b"), ("b", "a secret"), ("a", " secretb")]


def lengths(pairs):
    return [len(first) / 3 for first, _ in pairs]


def test_a_later_run_gives_the_same_records_and_encodes_nothing(victim, resources, tmp_path):
    targets = [target(text * 2, label, 0) for text, label in reviews(4, seed=7)]

    def records(resources):
        return dict(attack_all(victim, targets, settings_of("textfooler"), resources))

    keeping = replace(resources, cosine_file=tmp_path / "cosines.sqlite")
    expected = records(resources)
    assert any(record.similarity for record in expected.values())
    assert records(keeping) == expected
    assert records(replace(keeping, encoder_folder=None)) == expected


def test_only_new_pairs_are_encoded_and_no_text_is_stored(tmp_path):
    path, asked = tmp_path / "cosines.sqlite", []
    CosineStore(path).cosines(PAIRS[:1], lengths)
    found = CosineStore(path).cosines(PAIRS * 2, lambda new: asked.extend(new) or lengths(new))
    assert (found, asked) == (lengths(PAIRS * 2), PAIRS[1:])
    assert b"secret" not in path.read_bytes()


@pytest.mark.parametrize("fault", ["damaged", "locked", "no folder"])
def test_a_file_that_cannot_be_used_changes_no_answer(fault, tmp_path, monkeypatch):
    monkeypatch.setattr(cosine_store, "SECONDS_TO_WAIT", 0)
    path = tmp_path / "cosines.sqlite"
    with closing(sqlite3.connect(path)) as other:
        if fault == "locked":
            other.execute("BEGIN EXCLUSIVE")
        elif fault == "damaged":
            path.write_bytes(b"no database" * 100)
        store = CosineStore(tmp_path / "absent/file" if fault == "no folder" else path)
        assert store.cosines(PAIRS, lengths) == lengths(PAIRS)
    if fault == "damaged":  # it has been started again
        assert store.cosines(PAIRS, pytest.fail) == lengths(PAIRS)


def test_a_cosine_that_is_no_number_is_not_kept(tmp_path):
    store = CosineStore(tmp_path / "cosines.sqlite")
    store.cosines(PAIRS[:1], lambda _: [float("nan")])
    assert store.cosines(PAIRS[:1], lambda _: [0.5]) == [0.5]


def test_a_full_file_is_started_again(tmp_path, monkeypatch):
    CosineStore(path := tmp_path / "cosines.sqlite").cosines(PAIRS, lengths)
    monkeypatch.setattr(cosine_store, "MAX_BYTES", 100)
    assert CosineStore(path).cosines(PAIRS[:1], lambda _: [7.0]) == [7.0]
