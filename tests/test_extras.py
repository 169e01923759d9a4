"""The extras, installed for real into a throwaway layer over this environment."""

import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.paths import ROOT, TESTS

pytestmark = pytest.mark.long

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = list(dict.fromkeys(chain(*PROJECT["optional-dependencies"].values())))
MODULES = {"import-linter": "importlinter", "pytest-xdist": "xdist", "scikit-learn": "sklearn"}


def names_in(requirements):
    return [re.match(r"[\w-]+", requirement)[0] for requirement in requirements]


def run(*command, **variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS / ".ns")} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def python():
    # Not pytest's folder, which would keep TensorFlow's gigabytes.
    with TemporaryDirectory() as folder:
        venv.create(folder, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
        Path(paths["purelib"], "below.pth").write_text(sysconfig.get_path("purelib"))
        python = Path(paths["scripts"], Path(sys.executable).name)
        # The extras must fit the dependencies as they are, so no other build of torch is fetched.
        installed = [f"{name}=={version(name)}" for name in names_in(PROJECT["dependencies"])]
        run(python, "-m", "pip", "install", "--no-compile", *installed, *EXTRAS)
        yield python


def test_every_extra_installs_and_imports(python):
    names = [name for name in names_in(EXTRAS) if not name.startswith("types-")]
    modules = [MODULES.get(name, name.replace("-", "_")) for name in names]
    run(python, "-c", f"import {', '.join(modules)}")


def test_the_reference_encoder_is_downloaded_once_and_kept(python, tmp_path):
    run(python, TESTS / "support/served_encoder.py", HOME=str(tmp_path), TFHUB_CACHE_DIR="")
    assert list(tmp_path.glob(".cache/tfhub_modules/*/saved_model.pb"))
