import json
from pathlib import Path

import pytest

from support.made_up_runs import made_up_run
from support.project import write_project
from textsiege.bench.cli import main
from textsiege.reports.stats.agreement import Repeat, rough_faults


@pytest.fixture(scope="module")
def finished(runs_use_the_small_encoder, tmp_path_factory):
    """The project's baseline, trained for long enough that an attack can break it."""
    folder = tmp_path_factory.mktemp("project")
    longer = ["--set=model.epochs=5", '--set=defenders=[{kind="baseline"}]']
    assert main(["run", str(write_project(folder)), f"--out={folder}/runs/films", *longer]) == 0
    return folder


@pytest.fixture
def reproduced(run, capsys):
    """Exports the run as it then is, and gives the status and the words of `reproduce`."""

    def reproduce(edit=None):
        assert main(["export", str(run), "--out", "results"]) == 0
        if edit:
            [path] = Path("results").glob("*_baseline_*")
            edit(stored := json.loads(path.read_text()))
            path.write_text(json.dumps(stored))
        capsys.readouterr()
        status = main(["reproduce", "results", "--defender", "baseline"])
        return status, "".join(capsys.readouterr())

    return reproduce


def test_a_true_result_agrees_exactly(reproduced):
    status, said = reproduced()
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


def test_other_weights_need_only_agree_within_the_spread(reproduced):
    status, said = reproduced(edit=lambda row: row["seeds"][0]["profile"].pop("confidences"))
    assert status == 0 and "within the spread" in said


def test_a_config_that_does_not_give_the_row_is_caught_without_training(reproduced):
    status, said = reproduced(edit=lambda row: row["manifest"]["config"]["model"].update(epochs=1))
    assert status == 1 and "another model's key" in said and "Train" not in said


def test_a_file_s_plug_in_does_not_run_unasked(reproduced):
    Path("theirs.py").write_text("open('ran', 'w').close()")

    def with_code(row):
        row["manifest"]["config"]["attacks"][0]["kind"] = "theirs:Attack"

    status, said = reproduced(edit=with_code)
    assert status == 2 and "--plugins" in said and not Path("ran").exists()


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
    for record in seed.stored.records["0-one"].values():
        record["edits"] *= 2
    assert "within 2 words is stored as 100.0%" in " ".join(rough_faults(seed, [seed]))
