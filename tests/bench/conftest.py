import shutil
from unittest.mock import patch

import pytest

from support.project import write_project
from textsiege.bench.cli import main
from textsiege.bench.models import attack_resources


@pytest.fixture(scope="module", autouse=True)
def runs_use_the_small_encoder(small_encoder, request):
    if getattr(request.module, "USES_THE_REAL_ENCODER", False):
        yield
        return
    with patch.object(attack_resources, "SENTENCE_ENCODER", str(small_encoder)):
        yield


@pytest.fixture(scope="session")
def finished(small_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with patch.object(attack_resources, "SENTENCE_ENCODER", str(small_encoder)):
        assert main(["run", str(write_project(folder)), "--out", str(folder / "runs/films")]) == 0
    return folder


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    """A copy of the finished project, as the working folder."""
    shutil.copytree(finished, tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    return tmp_path / "moved/runs/films"
