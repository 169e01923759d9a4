"""With TensorFlow mocked. tests/test_extras.py runs the real one."""

import os
import sys
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch

from textsiege.attackers.adapter import resource_sets
from textsiege.attackers.adapter.resource_sets import ReferenceResources
from textsiege.attackers.base import ResourceError


@pytest.fixture
def placements(monkeypatch):
    """The devices in force when the encoder is loaded, and when it is called."""
    in_force = []
    seen = []

    @contextmanager
    def device(name):
        in_force.append(name)
        yield
        in_force.pop()

    def encoder(texts):
        seen.extend(in_force)
        return torch.ones(len(texts), 2)

    def load(address):
        seen.extend(in_force)
        return encoder

    monkeypatch.setitem(sys.modules, "tensorflow", SimpleNamespace(device=device))
    monkeypatch.setitem(sys.modules, "tensorflow_hub", SimpleNamespace(load=load))
    with patch.dict(os.environ):
        yield seen


@pytest.mark.parametrize(
    ("device", "expected"),
    [("cpu", "/CPU:0"), ("cuda", "/GPU:0"), ("cuda:2", "/GPU:2"), ("mps", "/CPU:0")],
)
def test_the_encoder_is_loaded_and_run_on_the_device(device, expected, placements):
    ReferenceResources(device, None).encode(["a film"])
    assert placements == [expected, expected]


def test_a_cache_folder_that_the_user_chose_is_kept(placements):
    os.environ["TFHUB_CACHE_DIR"] = "chosen"
    with ReferenceResources("cpu", None).environment():
        assert os.environ["TFHUB_CACHE_DIR"] == "chosen"


def test_loading_the_encoder_leaves_the_environment_as_it_was(placements):
    before = dict(os.environ)
    ReferenceResources("cpu", None).encode(["a film"])
    assert os.environ == before


def test_a_broken_install_is_not_blamed_on_the_connection(placements, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_hub", None)
    monkeypatch.setattr(resource_sets, "find_spec", lambda name: True)
    for downloading in ("_has_nltk_data", "stopwords", "_neighbour_swap"):
        monkeypatch.setattr(ReferenceResources, downloading, lambda *_: True)
    with pytest.raises(ResourceError, match=r"cannot be imported.*pip install"):
        ReferenceResources("cpu", None).check()
