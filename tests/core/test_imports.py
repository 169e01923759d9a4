import os
from fractions import Fraction
from unittest.mock import Mock

from textsiege.core.imports import LazyImport, temporary_environment


def test_a_lazy_import_loads_when_it_is_used():
    lazy = LazyImport(load := Mock(return_value=Fraction), known=3)
    assert (lazy.known, lazy.__spec__, load.called) == (3, None, False)
    assert lazy(1, 2) == lazy.from_float(0.5) == Fraction(1, 2)
    assert (isinstance(Fraction(1), lazy), isinstance(1, lazy)) == (True, False)


def test_every_change_to_the_environment_is_undone(monkeypatch):
    monkeypatch.setenv("CHANGED", "before")
    monkeypatch.setenv("DELETED", "before")
    before = dict(os.environ)
    with temporary_environment(CHANGED="meanwhile"):
        assert os.environ["CHANGED"] == "meanwhile"
        os.environ["ADDED"] = os.environ.pop("DELETED")
    assert os.environ == before
