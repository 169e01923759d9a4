"""A folder of each format version, less its models, must go on giving the figures that it gave.

Their texts are generated, and the audit's labels in format 2 are made up.
"""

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
        ";".join(flag for flag in flags.split(";") if flag not in LATER_FLAGS)
        for flags in now["flags"]
    ]
    pd.testing.assert_frame_equal(now[then.columns], then)
