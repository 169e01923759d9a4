import pytest
from huggingface_hub import configure_http_backend, constants

from support.fake_hub import FakeHub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    fake = FakeHub()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_TOKEN", "a stranger's")
    configure_http_backend(fake.session)
    yield fake
    configure_http_backend()
