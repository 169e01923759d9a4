"""finished_run is `support.project`, as the release of format 2 left it, less its models."""

import json
import shutil
from pathlib import Path

import pytest

from support.project import results, stored, write_project
from textsiege.bench.cli import main

FINISHED = Path(__file__).with_name("finished_run")
AS_THEN = [
    "--set=data.name=films",
    "--set=model.batching=by-length",
    "--set=defenders.pgd.ease_in=false",
    "--set=defenders.stabilizer.ease_in=false",
]


@pytest.fixture(scope="module")
def with_models(tmp_path_factory):
    """The released folder, with models that are trained now put under its keys."""
    folder = tmp_path_factory.mktemp("project")
    assert main(["run", str(write_project(folder)), *AS_THEN, f"--out={folder}/new"]) == 0
    shutil.copytree(FINISHED, folder / "old")
    old, new = (json.loads((folder / n / "manifest.json").read_text()) for n in ("old", "new"))
    for then, now in zip(old["models"], new["models"], strict=True):
        shutil.copytree(folder / "new/models" / now["key"], folder / "old/models" / then["key"])
    return folder


def test_a_released_folder_keeps_its_models_and_its_table(with_models, tmp_path):
    run = shutil.copytree(with_models / "old", tmp_path / "run")
    before = stored(run, "models", "predictions", "records")
    for _ in range(2):  # the second finds the former manifest in earlier/
        assert main(["run", str(with_models / "films.toml"), *AS_THEN, f"--out={run}"]) == 0
        assert stored(run, "models").items() <= before.items()
    assert before.items() <= stored(run, "models", "predictions", "records").items()
    assert results(run).equals(results(with_models / "new"))
    assert main(["verify", str(run)]) == 0
    for name, place in (("then", FINISHED), ("kept", run / "earlier/1.json")):
        assert main(["report", str(place), f"--out={tmp_path}/{name}/report"]) == 0
    assert results(tmp_path / "kept").equals(results(tmp_path / "then"))


@pytest.mark.parametrize(
    ("change", "trainings"),
    [
        ("defenders.pgd.name=renamed", 0),
        ("defenders.pgd.ease_in=true", 1),
        ("model.batching=packed", 3),
        ("data.max_train=50", 3),
        ("seeds=[1]", 3),
    ],
)
def test_only_the_same_settings_reuse_a_model(change, trainings, with_models, capsys):
    command = ["run", str(with_models / "films.toml"), *AS_THEN, f"--out={with_models}/old"]
    assert main([*command, f"--set={change}", "--set=attacks=[{kind='null'}]", "--dry-run"]) == 0
    assert f"To do: {trainings} training" in capsys.readouterr().out
