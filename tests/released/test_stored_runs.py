"""A folder of each format version, less its models, must go on giving the figures that it gave.

Their texts are generated, and the audit's labels in format 2 are made up. served_run is of
format 2, with a key in its server's address.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from textsiege.bench.cli import main
from textsiege.bench.store.folder import FORMAT_VERSION

STORED = Path(__file__).with_name("stored_runs")
LATER_FLAGS = ("constant", "below-chance", "floor")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.plots
def test_a_stored_run_gives_the_same_figures(version, tmp_path):
    assert main(["report", str(STORED / f"format-{version}"), "--out", str(tmp_path)]) == 0
    then = pd.read_csv(STORED / f"format-{version}.csv").fillna({"flags": ""})
    now = pd.read_csv(tmp_path / "results.csv").fillna({"flags": ""})
    now["flags"] = [
        ";".join(flag for flag in flags.split(";") if version > 2 or flag not in LATER_FLAGS)
        for flags in now["flags"]
    ]
    pd.testing.assert_frame_equal(now[then.columns], then)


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
