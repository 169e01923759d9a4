import pytest
from huggingface_hub import constants

from support.fake_hub import FakeHub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_TOKEN", "a stranger's")
    with FakeHub().serving() as fake:
        yield fake
