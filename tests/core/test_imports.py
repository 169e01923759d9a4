import builtins
import sys
from importlib import import_module

import pytest

from textsiege.core.imports import deferring

FILES = {
    "heavy": "class Thing: pass\nSIZE = 3",
    "eager": """
import heavy
from heavy import Thing
try:
    import absent
except ImportError:
    absent = None
def size():
    from heavy import SIZE
    return SIZE
""",
    "eagerly": "from heavy import SIZE",
}


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    for name, source in FILES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    real_import = builtins.__import__
    yield
    for name in FILES:
        sys.modules.pop(name, None)
    assert builtins.__import__ is real_import


def test_a_deferred_module_loads_when_it_is_used():
    with deferring({"eager": ["heavy", "absent"]}):
        eager = import_module("eager")
    assert "heavy" not in sys.modules
    assert eager.absent is None
    thing = eager.Thing()
    assert type(thing) is sys.modules["heavy"].Thing
    assert (isinstance(thing, eager.Thing), isinstance(3, eager.Thing)) == (True, False)
    assert eager.heavy.SIZE == 3


def test_functions_and_other_modules_import_the_real_thing():
    with deferring({"eager": ["heavy"]}):
        assert import_module("eager").size() == import_module("eagerly").SIZE == 3
