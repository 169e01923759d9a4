"""A folder of each format version, less its models, must go on giving the figures that it gave.

Their texts are generated, and the audit's labels in format 2 are made up. served_run is of
format 2, with a key in its server's address. result_files and unlisted_report are what its release
wrote from the folder of format 2.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from textsiege.bench.cli import main
from textsiege.bench.commands.reproduce import stored_rows
from textsiege.bench.migrate import migrate_result
from textsiege.bench.store.folder import FORMAT_VERSION

STORED = Path(__file__).with_name("stored_runs")
LATER_FLAGS = ("constant", "below-chance", "floor")


@pytest.mark.parametrize(
    ("version", "source"),
    [
        pytest.param(1, "stored_runs/format-1", marks=pytest.mark.plots),
        *((number, f"stored_runs/format-{number}") for number in range(2, FORMAT_VERSION + 1)),
        (2, "result_files"),
    ],
)
def test_stored_results_give_the_same_figures(version, source, tmp_path):
    assert main(["report", str(STORED.parent / source), "--out", str(tmp_path)]) == 0
    then = pd.read_csv(STORED / f"format-{version}.csv").fillna({"flags": ""})
    now = pd.read_csv(tmp_path / "results.csv").fillna({"flags": ""})
    now["flags"] = [
        ";".join(flag for flag in flags.split(";") if version > 2 or flag not in LATER_FLAGS)
        for flags in now["flags"]
    ]
    pd.testing.assert_frame_equal(now[then.columns], then)


@pytest.mark.parametrize(
    ("table", "then"),
    [
        ({"kind": "pgd"}, {"ease_in": False}),
        ({"kind": "rsmi"}, {"ease_in": False, "noise_on_device": False}),
        ({"kind": "love"}, {"mimic": "love"}),
    ],
)
def test_a_released_result_is_reproduced_with_the_defaults_of_its_time(table, then, tmp_path):
    stored = json.loads(min(STORED.with_name("result_files").iterdir()).read_text())
    stored["manifest"]["config"]["defenders"][0] |= table
    stored["manifest"]["config"]["attacks"][1]["source"] = "baseline"
    (path := tmp_path / "row.json").write_text(json.dumps(stored))
    [row] = stored_rows([path], None, [], None)
    config = row.config.resolved()
    assert config["model"]["batching"] == "by-length"
    assert config["defenders"][0].items() >= then.items()
    assert row.seeds[0].manifest.defenders[0].settings.items() >= then.items()


def test_a_released_tagger_s_answers_become_entities():
    stored = json.loads(min(STORED.with_name("result_files").iterdir()).read_text())
    stored["manifest"]["config"]["task"] = {"kind": "tagging"}
    stored["labels"] = ["PER@0:2 a@b@4:5+7:8", "", ""]
    stored["seeds"][0] |= {"predictions": ["", "", None], "cells": []}
    result = migrate_result(stored)
    entities = [{"type": "PER", "spans": [[0, 2]]}, {"type": "a@b", "spans": [[4, 5], [7, 8]]}]
    assert result["labels"] == [entities, [], []]
    assert result["seeds"][0]["predictions"] == [(0, []), (2, None)]


def test_a_released_servers_folder_is_verified_and_published_without_its_key(tmp_path):
    run = shutil.copytree(STORED.with_name("served_run"), tmp_path / "run")
    assert "not-a-real-secret" in (run / "manifest.json").read_text()
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["config"]["defenders"][0]["logprobs"] = False  # it had no effect, and is now refused
    (run / "manifest.json").write_text(json.dumps(manifest))
    assert main(["verify", str(run)]) == 0
    for command in ("report", "export"):
        assert main([command, str(run), "--out", str(tmp_path / command)]) == 0
        published = b"".join(path.read_bytes() for path in (tmp_path / command).iterdir())
        assert b"localhost:8471" in published
        assert b"not-a-real-secret" not in published
