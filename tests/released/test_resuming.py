"""finished_run is `support.project`, as the release of format 2 left it, less its models."""

import json
import shutil
from pathlib import Path

from support.project import stored, write_project
from textsiege.bench.cli import main

FINISHED = Path(__file__).with_name("finished_run")


def test_a_released_folder_resumes_with_nothing_to_compute(tmp_path):
    run = shutil.copytree(FINISHED, tmp_path / "run")
    before = stored(run, "predictions", "records")
    config = write_project(tmp_path)
    assert main(["run", str(config), "--set=data.name=films", "--out", str(run)]) == 0
    assert stored(run, "models", "predictions", "records", "earlier") == before
    then, now = (json.loads((each / "manifest.json").read_text()) for each in (FINISHED, run))
    for part in ("data", "defenders", "attacks", "models", "cells", "versions"):
        assert now[part] == then[part]


def test_its_former_defaults_outlast_a_new_name_and_another_config(tmp_path, capsys):
    run = shutil.copytree(FINISHED, tmp_path / "run")
    command = ["run", str(write_project(tmp_path)), "--out", str(run)]
    assert main([*command, '--set=defenders=[{kind="baseline"}]']) == 0
    assert main([*command, "--set=defenders.pgd.name=renamed", "--dry-run"]) == 0
    printed = capsys.readouterr()
    assert "To do: 0 trainings and 0 searches" in printed.out
    assert "renamed keeps ease_in = false" in printed.err


def test_verify_reads_a_released_safer_with_its_former_default(tmp_path):
    config = write_project(tmp_path)
    safer = '--set=defenders=[{kind="safer",swap_rate=1,draws=3,search_draws=1}]'
    run = tmp_path / "run"
    assert main(["run", str(config), safer, "--set=model.epochs=6", "--out", str(run)]) == 0
    manifest = json.loads((run / "manifest.json").read_text())
    del manifest["config"]["defenders"][0]["swap_rate"]
    (run / "manifest.json").write_text(json.dumps(manifest))
    assert main(["verify", str(run)]) == 0
