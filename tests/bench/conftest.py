import shutil
from functools import cache
from unittest.mock import patch

import pytest

from support.project import write_project
from support.reviews import TINY
from support.shared import shared_folder
from textsiege.attackers.adapter import resource_sets
from textsiege.attackers.resources.helper_models import MeanEncoder
from textsiege.bench import resources
from textsiege.bench.cli import main
from textsiege.victims.transformer import hub as model_hub

loaded_once = cache(MeanEncoder)


@pytest.fixture(scope="module", autouse=True)
def runs_use_the_small_encoder(small_encoder, request):
    if getattr(request.module, "USES_THE_REAL_ENCODER", False):
        yield
        return

    def encoder(folder, *rest):
        return (loaded_once if folder == small_encoder else MeanEncoder)(folder, *rest)

    with (
        patch.object(resources, "SENTENCE_ENCODER", str(small_encoder)),
        patch.object(resource_sets, "MeanEncoder", encoder),
    ):
        yield


@pytest.fixture(scope="session", autouse=True)
def common_models_are_located_once(small_encoder):
    """Or every run asks the hub about the backbone, and hashes it and the encoder."""
    locate = model_hub._locate
    known = {name: locate(name, name, None) for name in (TINY, str(small_encoder))}
    with patch.object(
        model_hub, "_locate", lambda name, *rest: known.get(name) or locate(name, *rest)
    ):
        yield


@pytest.fixture(scope="session")
def finished(small_encoder, tmp_path_factory):
    def build(folder):
        config = write_project(folder)
        with patch.object(resources, "SENTENCE_ENCODER", str(small_encoder)):
            assert main(["run", str(config), "--out", str(folder / "runs/films")]) == 0

    return shared_folder(tmp_path_factory, "project", build)


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    """A copy of the finished project, as the working folder."""
    shutil.copytree(finished, tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    return tmp_path / "moved/runs/films"
