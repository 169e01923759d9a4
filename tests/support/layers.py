"""Packages installed for real, into a throwaway layer over this environment."""

import os
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support.paths import TESTS


def run(*command, **variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS / ".ns")} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def layer_with(*requirements):
    """Its Python. It is not in pytest's folder, which would keep TensorFlow's gigabytes."""
    with TemporaryDirectory() as folder:
        venv.create(folder, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
        Path(paths["purelib"], "below.pth").write_text(sysconfig.get_path("purelib"))
        python = Path(paths["scripts"], Path(sys.executable).name)
        run(python, "-m", "pip", "install", "--no-compile", *requirements)
        yield python
