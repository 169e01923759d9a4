import json
import shutil
from pathlib import Path

import pytest

from support.made_up_runs import change, made_up_run
from support.project import write_project
from textsiege.bench.cli import main
from textsiege.bench.config import entries
from textsiege.core.records import hidden_edits
from textsiege.reports.agreement import Repeat, rough_faults


@pytest.fixture(scope="module")
def finished(runs_use_the_small_encoder, tmp_path_factory):
    """The project's baseline, trained for long enough that an attack can break it."""
    folder = tmp_path_factory.mktemp("project")
    longer = ["--set=model.epochs=5", '--set=defenders=[{kind="baseline"}]']
    assert main(["run", str(write_project(folder)), f"--out={folder}/runs/films", *longer]) == 0
    return folder


@pytest.fixture
def reproduced(run, finished, capsys):
    """Exports the run as it then is, and gives the status and the words of `reproduce`.

    Unless it is `afresh`, `reproduce` finds its work done, in an untouched copy of the run.
    """

    def reproduce(edit=None, afresh=False):
        assert main(["export", str(run), "--out", "results"]) == 0
        if edit:
            [path] = Path("results").glob("*_baseline_*")
            edit(stored := json.loads(path.read_text()))
            path.write_text(json.dumps(stored))
        capsys.readouterr()
        reuse = [] if afresh else ["--out", str(shutil.copytree(finished / "runs/films", "again"))]
        status = main(["reproduce", "results", "--defender", "baseline", *reuse])
        return status, "".join(capsys.readouterr())

    return reproduce


def test_a_true_result_agrees_exactly(reproduced):
    status, said = reproduced(afresh=True)
    assert status == 0 and said.count("agrees exactly") == 1


def test_a_success_rewritten_as_a_failure_passes_verify_and_is_caught(reproduced, run):
    cell = json.loads((run / "manifest.json").read_text())["cells"][0]["key"]
    [path] = (path for path in (run / "records").iterdir() if cell in path.read_text())
    records = list(map(json.loads, path.read_text().splitlines()))
    false = next(each for each in records if each["cell"] == cell and each["outcome"] == "success")
    false |= {"outcome": "failed", "prediction": false["label"], "edits": []}
    false |= dict.fromkeys(("adversarial", "queries_to_success", "similarity"))
    del false["checksum"]
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    assert main(["verify", str(run)]) == 0
    status, said = reproduced()
    assert status == 1 and f"{false['example']} is stored as failed" in said


def test_other_weights_with_the_same_figures_agree(reproduced):
    status, said = reproduced(edit=lambda row: row["seeds"][0]["profile"].pop("confidences"))
    assert status == 0 and "but for rounding" in said


@pytest.mark.parametrize(
    ("also_scores", "verdict"), [(False, (1, "disagrees")), (True, (3, "is not confirmed"))]
)
def test_a_false_figure_that_claims_another_device_never_agrees(also_scores, verdict, reproduced):
    def forged(row):
        [seed] = row["seeds"]
        seed["environments"][0]["device"] = "NVIDIA H100"
        if also_scores:
            seed["profile"]["confidences"] = [0.5] * 8
        outcomes = seed["cells"][0]["records"]["outcome"]
        assert outcomes.count("success") > 1
        outcomes[:] = [each.replace("success", "failed") for each in outcomes]

    status, said = reproduced(edit=forged)
    assert status == verdict[0] and verdict[1] in said


def test_a_config_that_does_not_give_the_row_is_caught_without_training(reproduced):
    status, said = reproduced(
        edit=lambda row: row["manifest"]["defenders"][0]["settings"].update(epochs=1)
    )
    assert status == 1 and "by its settings" in said and "Train" not in said


@pytest.mark.parametrize(
    ("part", "false"),
    [
        (lambda row: row["manifest"]["attacks"][0], {"title": "Standard"}),
        (lambda row: row["seeds"][0]["profile"], {"threshold": 0.9}),
    ],
)
def test_a_false_caption_is_caught(part, false, reproduced):
    status, said = reproduced(edit=lambda row: part(row).update(false))
    assert status == 1 and next(iter(false)) in said


THEIRS = "open('ran', 'w').close()\nclass Attack: ...\ndef scores(texts): ..."
# The last two reach a function through TextAttack's own imports.
STRANGERS = [
    "theirs:scores",
    "textattack:attack_recipes.attack_recipe.ABC",
    "textattack:attacker.os.getcwd",
]


@pytest.mark.parametrize("section", ["defenders", "attacks"])
@pytest.mark.parametrize("kind", [*STRANGERS, "offered"])
def test_a_result_file_names_no_code_that_runs_unasked(section, kind, reproduced, no_imports):
    def renamed(row):
        tables = row["manifest"]["config"][section]
        tables[0] = {"name": tables[0]["name"], "kind": kind}

    status, said = reproduced(edit=renamed)
    is_recipe = section == "attacks" and kind.startswith("textattack:")
    assert status == 2 and ("no recipe of TextAttack" if is_recipe else "--plugins") in said


@pytest.mark.parametrize("kind", [*STRANGERS, "offered"])
def test_nor_does_a_run_folder(kind, run, no_imports, capsys):
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["config"]["defenders"][0]["kind"] = kind
    manifest["defenders"][0]["predicts"] = True
    (run / "manifest.json").write_text(json.dumps(manifest))
    assert main(["verify", str(run)]) == 2 and "--plugins" in capsys.readouterr().err
    commands = ["report"], ["export"], ["compare", str(run)], ["audit", "--export=a.csv"]
    for command in commands if kind == STRANGERS[0] else ():
        assert main([*command, str(run)]) == 0


@pytest.fixture
def no_imports(run, monkeypatch):
    Path("theirs.py").write_text(THEIRS)
    loaded = []
    monkeypatch.setattr(entries, "entry_point_kinds", lambda _: {"offered": "theirs:scores"})
    monkeypatch.setattr(entries, "load_plugin", lambda *names: loaded.append(names))
    yield
    assert not loaded and not Path("ran").exists()


def repeat(stored, again):
    old, new = (made_up_run({"one": "F" * n + "S" * (100 - n)}) for n in (stored, again))
    return Repeat(old, new, new.manifest.models[0])


@pytest.mark.parametrize(
    ("stored", "again", "agrees"),
    [(55, [50], True), (70, [50], False), (70, [50, 75], True), (70, [50, 60], False)],
)
def test_a_figure_may_move_by_chance_or_by_the_new_seeds_spread(stored, again, agrees):
    seeds = [repeat(stored, count) for count in again]
    assert (not list(rough_faults(seeds[0], seeds))) == agrees


@pytest.mark.parametrize(
    "narrow",
    [lambda config: config["data"].update(sample=2), lambda config: config["seeds"].clear()],
)
def test_a_file_cannot_ask_for_less_to_be_checked(narrow, reproduced):
    status, said = reproduced(edit=lambda row: narrow(row["manifest"]["config"]))
    assert status == 2 and "is damaged" in said


def test_false_numbers_of_edits_are_caught_without_the_same_weights():
    seed = repeat(50, 50)
    change(seed.stored, "0-one", edits=hidden_edits(4))
    assert "within 2 words is stored as 100.0%" in " ".join(rough_faults(seed, [seed]))
