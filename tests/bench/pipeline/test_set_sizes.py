"""The exhaustive attack, as a user meets it."""

import json

import pytest

from support.project import TEST_ROWS, results, write_project
from textsiege.bench.cli import main

DELETIONS = '{kind="exhaustive",level="character",operations=["delete"]}'


@pytest.fixture
def command(tmp_path):
    config = str(write_project(tmp_path))
    shared = ["--set=model.epochs=1", '--set=defenders=[{kind="baseline"}]', "--workers=1"]
    return lambda *more: main(["run", config, "--out", str(tmp_path / "run"), *shared, *more])


def test_the_dry_run_states_the_set_s_size(command, capsys):
    assert command(f"--set=attacks=[{DELETIONS}]", "--set=data.sample=20", "--dry-run") == 0
    lengths = [len(text) for text, _ in TEST_ROWS]
    said = capsys.readouterr().out
    assert (
        f"its set has {sum(lengths):,} texts" in said and f"{max(lengths)} for the largest" in said
    )


@pytest.mark.parametrize("radius", [4, 1_000])
def test_a_set_out_of_reach_is_refused_before_any_training(radius, command, capsys, tmp_path):
    assert command(f'--set=attacks=[{{kind="exhaustive",level="character",radius={radius}}}]') == 2
    assert "out of reach" in capsys.readouterr().err
    assert not list(tmp_path.glob("run/models/*"))


def test_only_a_randomised_defender_s_figure_is_inexact(command, tmp_path):
    (tmp_path / "near.jsonl").write_text(json.dumps({"word": "seems", "neighbors": ["looks"]}))
    assert (
        command(
            '--set=attacks=[{kind="exhaustive"}]',
            '--set=defenders=[{kind="baseline"},{kind="ranmask",draws=5,search_draws=2}]',
            f"--set=resources.neighbours={tmp_path / 'near.jsonl'}",
        )
        == 0
    )
    table = results(tmp_path / "run")
    assert set(table["defender"][table["flags"].str.contains("inexact")]) == {"ranmask"}
    assert main(["verify", str(tmp_path / "run")]) == 0
