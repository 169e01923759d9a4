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
