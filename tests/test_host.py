"""Calling the API leaves the calling program as it was."""

import os
import subprocess
import sys

from support.paths import TESTS


def test_the_api_patches_and_downloads_nothing(victim_folder, small_encoder, tmp_path):
    environment = {"HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}
    environment |= {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    program = [sys.executable, "-P", TESTS / "support/watched_caller.py"]
    done = subprocess.run(
        [*program, victim_folder, small_encoder],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
