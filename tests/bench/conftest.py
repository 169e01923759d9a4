import shutil

import pytest

from support.project import CONFIG, TEST_ROWS
from support.reviews import reviews, write_reviews
from textsiege.bench.cli import main


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_reviews(folder / "train.jsonl", reviews(80, seed=6))
    write_reviews(folder / "test.jsonl", TEST_ROWS)
    (folder / "films.toml").write_text(CONFIG)
    assert main(["run", str(folder / "films.toml"), "--out", str(folder / "runs/films")]) == 0
    return folder


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    """A copy of the finished project, as the working folder."""
    shutil.copytree(finished, tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    return tmp_path / "moved/runs/films"
