"""The extras, installed for real into a throwaway layer over this environment."""

import re
import tomllib
from importlib.metadata import version
from itertools import chain

import pytest

from support.layers import layer_with, run
from support.paths import ROOT, TESTS

pytestmark = pytest.mark.long

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = list(dict.fromkeys(chain(*PROJECT["optional-dependencies"].values())))
MODULES = {"import-linter": "importlinter", "pytest-xdist": "xdist", "scikit-learn": "sklearn"}


def names_in(requirements):
    return [re.match(r"[\w-]+", requirement)[0] for requirement in requirements]


@pytest.fixture(scope="module")
def python():
    # The extras must fit the dependencies as they are, so no other build of torch is fetched.
    installed = [f"{name}=={version(name)}" for name in names_in(PROJECT["dependencies"])]
    with layer_with(*installed, *EXTRAS) as python:
        yield python


def test_every_extra_installs_and_imports(python):
    names = [name for name in names_in(EXTRAS) if not name.startswith("types-")]
    modules = [MODULES.get(name, name.replace("-", "_")) for name in names]
    run(python, "-c", f"import {', '.join(modules)}")


def test_the_reference_encoder_is_downloaded_once_and_kept(python, tmp_path):
    run(python, TESTS / "support/served_encoder.py", HOME=str(tmp_path), TFHUB_CACHE_DIR="")
    assert list(tmp_path.glob(".cache/tfhub_modules/*/saved_model.pb"))
