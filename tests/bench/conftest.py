import shutil

import pytest

from support.project import write_project
from textsiege.bench.cli import main


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    assert main(["run", str(write_project(folder)), "--out", str(folder / "runs/films")]) == 0
    return folder


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    """A copy of the finished project, as the working folder."""
    shutil.copytree(finished, tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    return tmp_path / "moved/runs/films"
