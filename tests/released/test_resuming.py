"""finished_run is `support.project`, as the release of format 2 left it, less its models."""

import json
import shutil
from pathlib import Path

import pytest

from support.project import results, stored, write_project
from support.reviews import TINY
from textsiege.bench.cli import main
from textsiege.bench.migrate import reusable_model, reuse_hint
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.victims.transformer.hub import find_model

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
    command = ["run", str(with_models / "films.toml"), *AS_THEN, f"--out={run}"]
    for _ in range(2):  # the second finds the released manifest in earlier/
        assert main(command) == 0
        assert stored(run, "models").items() <= before.items()
    assert before.items() <= stored(run, "models", "predictions", "records").items()
    assert results(run).equals(results(with_models / "new"))
    assert main(["verify", str(run)]) == 0
    for name, place in (("then", FINISHED), ("kept", run / "earlier/1.json")):
        assert main(["report", str(place), f"--out={tmp_path}/{name}/report"]) == 0
    assert results(tmp_path / "kept").equals(results(tmp_path / "then"))


def test_a_changed_default_is_named_before_a_model_trains_again(with_models, capsys):
    old, new = (RunFolder(with_models / each).read_manifest() for each in ("old", "new"))
    assert reuse_hint(old, new) is None
    new.config["model"]["batching"] = "packed"
    assert 'model.batching = "by-length"' in reuse_hint(old, new)
    command = ["run", str(with_models / "films.toml"), f"--out={with_models / 'old'}", "--dry-run"]
    assert main([*command, "--set=defenders=[{kind='baseline'}]"]) == 0
    assert 'model.batching = "by-length"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "is_reused"),
    [
        (lambda new, row: None, True),
        (lambda new, row: new.defenders[1].settings.update(noise_on_device=True), True),
        (lambda new, row: new.config["threat"].update(preset="stock"), True),
        (lambda new, row: new.defenders[1].settings.update(ease_in=True), False),
        (lambda new, row: new.config["model"].update(batching="packed"), False),
        (lambda new, row: new.data.keys.update(train="other rows"), False),
        (lambda new, row: row.update(seed=1), False),
        (lambda new, row: row.update(backbone=None), False),
        (lambda new, row: row.update(needs=["transfer"]), False),
        (lambda new, row: row.update(synonyms=lambda: {"good": ["fine"]}), False),
    ],
)
def test_only_the_same_training_reuses_a_model(change, is_reused, with_models):
    old, new = (RunFolder(with_models / name).read_manifest() for name in ("old", "new"))
    row = {"seed": 0, "models": with_models / "old/models", "backbone": find_model(TINY, "")}
    change(new, row)
    found = reusable_model([old], new, task_of(new), "pgd", **row)
    assert found == (old.models[1].key if is_reused else None)


@pytest.mark.parametrize("need", ["neighbours", "adversarial texts"])
def test_a_model_that_drew_on_other_word_lists_is_not_reused(need, with_models):
    old, new = (RunFolder(with_models / name).read_manifest() for name in ("old", "new"))
    row = new, task_of(new), "pgd", 0, with_models / "old/models", find_model(TINY, ""), [need]
    assert reusable_model([old], *row) == old.models[1].key
    new.resources.keys["neighbours"] = "another table"
    assert reusable_model([old], *row) is None
