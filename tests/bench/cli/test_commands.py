"""The commands from end to end, as a user types them."""

import json
import multiprocessing
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest
import torch
from transformers import pipeline

from support.plain_textattack import Victim, plain_results
from support.project import TEST_ROWS, records, results, stored
from support.reviews import TINY, write_reviews
from textsiege.attackers.base import Target
from textsiege.bench.cli import main
from textsiege.bench.executors import local
from textsiege.bench.executors.base import Lost
from textsiege.bench.shards import Underway
from textsiege.bench.store.folder import RunFolder
from textsiege.defenders.methods.adversarial_training import PGD
from textsiege.tasks.classification.task import Classification

COMMANDS = "run report compare export reproduce check verify audit mimic list schema fetch"
BASELINE_ONLY = ["run", "films.toml", "--set=defenders=['baseline']"]
WITHOUT_TORCH = """
import sys
from textsiege.bench.cli import main
status = main()
sys.exit(99 if "torch" in sys.modules else status)
"""
WITHOUT_NEW_PROCESSES = """
import multiprocessing.context, sys
from textsiege.bench.cli import main
if sys.platform == "linux":
    multiprocessing.context.SpawnProcess.start = None
status = main()
sys.exit(99 if "sklearn" in sys.modules else status)
"""


def test_a_rerun_computes_nothing_and_prints_the_table_of_the_records(run, capsys):
    before = stored(run, "models", "predictions", "records")
    assert main(["run", "films.toml", "--full"]) == 0
    assert stored(run, "models", "predictions", "records") == before
    printed = capsys.readouterr().out
    assert printed == (run / "report/results.md").read_text()
    assert "stabilizer (reconstruction)" in printed
    for row in results(run).itertuples():
        outcomes = [each["outcome"] for each in records(run) if each["defender"] == row.defender]
        assert row.aua == pytest.approx(100 * outcomes.count("failed") / 6, abs=1e-3)


def test_a_changed_defender_is_redone_and_a_renamed_one_is_not(run):
    before = stored(run, "models", "records")
    changes = ["--set=defenders.pgd.steps=0", "--set=defenders.stabilizer.name=renamed"]
    assert main(["run", "films.toml", *changes]) == 0
    assert "renamed" in set(results(run)["defender"])
    assert before.items() <= stored(run, "models", "records").items()
    assert (len(list((run / "models").iterdir())), len(records(run))) == (4, 4 * 6)


def test_a_larger_sample_adds_only_its_new_examples(run):
    assert main([*BASELINE_ONLY, "--sample", "8"]) == 0
    assert (len(records(run)), set(results(run)["n"])) == (3 * 6 + 2, {8})


def test_changed_data_or_limits_never_reuse_a_record(run):
    assert main([*BASELINE_ONLY, "--set", "threat.max_word_share=0.1"]) == 0
    write_reviews(run.parents[1] / "test.jsonl", [(text, 1 - label) for text, label in TEST_ROWS])
    assert main(BASELINE_ONLY) == 0
    assert (len(records(run)), len(list((run / "models").iterdir()))) == ((3 + 2) * 6, 3)


def test_a_half_written_record_is_redone(run):
    whole = records(run)
    path = next((run / "records").iterdir())
    path.write_bytes(path.read_bytes()[:900])
    assert main(["run", "films.toml"]) == 0
    assert records(run) == whole


@pytest.mark.long
def test_workers_give_the_records_of_one_process(run, victim_folder, capsys):
    arguments = ["run", "--model", str(victim_folder), "--data", "test.jsonl", "--device", "cpu"]
    arguments += ["--set", f"resources.masked_lm={TINY}", "--sample", "8"]
    alone, shared = run.parent / "test", run.parent / "shared"
    assert main([*arguments, "--workers", "1"]) == 0
    assert main([*arguments, "--workers", "2", "--out", str(shared)]) == 0
    assert "Starting 2 workers" in capsys.readouterr().err
    assert records(shared) == records(alone)
    assert sum(each["outcome"] == "success" for each in records(alone)) > 4
    assert not multiprocessing.active_children()


@pytest.mark.long
def test_the_command_forks_its_workers(run, victim_folder, small_encoder):
    arguments = ["run", "--model", str(victim_folder), "--data", "test.jsonl", "--device", "cpu"]
    arguments += ["--attack", "deepwordbug", "--sample", "8"]
    arguments += ["--set", f"resources.sentence_encoder={small_encoder}"]
    command = [sys.executable, "-c", WITHOUT_NEW_PROCESSES, *arguments]
    done = subprocess.run([*command, "--workers=2", "--out=copies"], capture_output=True, text=True)
    assert (done.returncode, "Starting 2 workers" in done.stderr) == (0, True), done.stderr
    assert main([*arguments, "--workers=1", "--out=alone"]) == 0
    assert records(Path("copies")) == records(Path("alone")) != []


@pytest.mark.parametrize(("deaths", "status"), [(1, 0), (2, 3)])
def test_a_dead_worker_s_examples_are_tried_once_more(deaths, status, run, monkeypatch, capsys):
    rounds = []

    @contextmanager
    def dying(attacker, *_):
        def work(shards):
            rounds.append(shards)
            results = (result for shard in shards for result in attacker(shard))
            results = (result for result in results if not isinstance(result, Underway))
            return [next(results), Lost("a test")] if len(rounds) <= deaths else results

        yield work

    monkeypatch.setattr(local, "attacking", dying)
    assert main(["run", "films.toml", "--sample", "8"]) == status
    assert len(records(run)) == (3 * 8 if status == 0 else 3 * 6 + 2)
    assert ("4 of 6 searches did not finish" in capsys.readouterr().err) == (status == 3)


def test_one_model_failing_under_attack_does_not_stop_the_rest(run, capsys):
    key = RunFolder(run).read_manifest().models[1].key
    (run / "models" / key / "model.safetensors").write_text("damaged")
    assert main(["run", "films.toml", "--sample", "8"]) == 3
    assert "pgd, seed 0, failed: SafetensorError" in capsys.readouterr().out
    assert set(results(run).query("aua == ''")["defender"]) == {"pgd"}


def test_int8_is_stored_apart_and_never_adds_to_robustness(run, victim_folder, capsys):
    arguments = ["run", "--model", str(victim_folder), "--data", "test.jsonl", "--device", "cpu"]
    arguments += ["--attack", "deepwordbug", "--sample", "8"]
    assert main(arguments) == 0
    exact = {each["example"]: each for each in records(run.parent / "test")}
    assert main([*arguments, "--set", "precision=int8", "--full"]) == 0
    assert "Searched in int8" in capsys.readouterr().out
    assert set(results(run.parent / "test")["precision"]) == {"int8"}
    rough = [each for each in records(run.parent / "test") if each not in exact.values()]
    assert len(rough) == len(exact)
    assert any(each["rough"] for each in rough)
    for each in rough:
        twin = exact[each["example"]]
        assert each["outcome"] == ("success" if each["rough"] else twin["outcome"])


def test_an_interrupt_keeps_finished_work(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(RunFolder, "append_record", interrupt)
    assert main(["run", "films.toml", "--sample", "8"]) == 130
    assert main(["report", str(run)]) == 0
    assert len(records(run)) == 3 * 6
    assert set(results(run)["aua"]) == {""}


def test_one_failing_defender_does_not_stop_the_rest(run, monkeypatch, capsys):
    monkeypatch.setattr(PGD, "train_step", lambda _, step: (step.loss() * torch.nan).backward())
    assert main(["run", "films.toml", "--set", "defenders.pgd.steps=3"]) == 3
    assert "pgd, seed 0, failed: FloatingPointError" in capsys.readouterr().out
    assert set(results(run).query("aua == ''")["defender"]) == {"pgd"}


@pytest.mark.plots
@pytest.mark.long
def test_report_needs_neither_the_models_nor_torch(run):
    expected = (run / "report/results.csv").read_text()
    shutil.rmtree(run / "models")
    subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, "report", run, "--out", "again"], check=True
    )
    assert (run.parents[1] / "again/results.csv").read_text() == expected


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_checkpoint_run_matches_plain_transformers_and_textattack(
    device, run, victim_folder, resources
):
    arguments = ["--model", str(victim_folder), "--data", "test.jsonl", "--device", device]
    arguments += ["--attack", "deepwordbug", "--attack", "bert-attack", "--sample", "6"]
    arguments += ["--set", "threat.preset=stock", "--set", f"resources.masked_lm={TINY}"]
    assert main(["run", *arguments]) == 0

    classify = pipeline("text-classification", str(victim_folder), device="cpu")
    right = [(classify(text)[0]["label"] == "positive") == label for text, label in TEST_ROWS]
    assert set(results(run.parent / "test")["clean"]) == {100 * sum(right) / len(right)}
    for kind in ("deepwordbug", "bert-attack"):
        found = [each for each in records(run.parent / "test") if each["attack"] == kind]
        targets = [
            Target(r["text"], r["label"], r["example_seed"], task=Classification()) for r in found
        ]
        replayed = plain_results(kind, Victim(victim_folder), targets, resources)
        assert [(r["outcome"], r["adversarial"], r["queries"]) for r in found] == replayed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.toml"], "cannot read absent.toml"),
        (["test.jsonl"], "not valid TOML"),
        (["films.toml", "--set", "data.text=txet"], 'Did you mean "text"'),
        (["films.toml", "--set", "data.test=absent.csv"], "absent.csv"),
        (["films.toml", "--set", "model.backbone=./absent"], "not a folder"),
        (["films.toml", "--set", "model.backbone=not a name"], "Check the name"),
        (["films.toml", "--set", "model.max_length=9999"], "at most 512"),
        (["films.toml", "--set", "resources.neighbours=test.jsonl"], "row 1 needs a word"),
        (["films.toml", "--device", "gpu"], "Choose from"),
        (["films.toml", "--device", "cuda:99"], "CUDA devices"),
        (["--model", TINY, "--data", "test.jsonl"], "not a trained classifier"),
        (["films.toml", "--workers", "0"], "must be 1 to"),
        (["films.toml", "--set", "precision=half"], "Choose from: float32"),
        (["films.toml", "--device", "cpu", "--set", "precision=bfloat16"], "is for a GPU"),
        (["--model", TINY], "go together"),
    ],
)
def test_a_mistake_exits_2_and_changes_nothing(arguments, message, run, capsys):
    before = stored(run, ".")
    for out in (run, "new"):
        assert main(["run", *arguments, "--out", str(out)]) == 2
        captured = capsys.readouterr()
        assert (message in captured.err, captured.out) == (True, "")
    assert stored(run, ".") == before
    assert not (run.parents[1] / "new").exists()


def test_a_foreign_busy_or_newer_folder_is_refused(run, capsys):
    assert main(["run", "films.toml", "--out", "."]) == 2
    with RunFolder(run).locked():
        assert main(["run", "films.toml"]) == 2
    (run / "manifest.json").write_text('{"format_version": 99}')
    assert main(["report", str(run)]) == 2
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("not a run folder", "another run", "newer textsiege"))


def test_fetch_stores_no_run(run):
    shutil.rmtree(run.parent)
    assert main(["fetch", "films.toml"]) == 0
    assert not run.parent.exists()


def test_list_gives_kinds_and_defaults(capsys):
    assert main(["list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert listed["defenders"]["tavat"]["parameters"]["epsilon"] == 0.5
    assert "reconstruction" in listed["defenders"]["stabilizer"]["summary"]
    assert (
        len(listed["attacks"]),
        listed["presets"]["li2021"]["parameters"]["max_candidates"],
    ) == (18, 50)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [(["list"], 0, "freelb++"), (["run", "--set", "model.epohcs=1"], 2, 'Did you mean "epochs"')],
)
def test_the_list_and_a_config_s_errors_do_not_wait_for_torch(arguments, status, said):
    command = [sys.executable, "-c", WITHOUT_TORCH, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status
    assert said in done.stdout + done.stderr


def test_the_manifest_keeps_the_device_that_did_the_work(run):
    def devices():
        manifest = RunFolder(run).read_manifest()
        return manifest.device, [earlier.device for earlier in manifest.earlier_environments]

    RunFolder(run).write_manifest(
        msgspec.structs.replace(RunFolder(run).read_manifest(), device="some card")
    )
    assert main([*BASELINE_ONLY, "--device", "cpu"]) == 0
    assert devices() == ("some card", [])
    assert main([*BASELINE_ONLY, "--device", "cpu", "--sample", "7"]) == 0
    assert devices() == ("cpu", ["some card"])


def test_a_stored_stabilizer_is_the_same_model_as_a_checkpoint(run):
    key = RunFolder(run).read_manifest().models[2].key
    arguments = ["--data", "test.jsonl", "--attack", "deepwordbug", "--sample", "6"]
    assert main(["run", "--model", f"runs/films/models/{key}", *arguments]) == 0
    shown = ["clean", "aua", "queries"]
    as_checkpoint, as_trained = results(run.parent / "test").iloc[0], results(run).iloc[4]
    assert as_checkpoint[shown].tolist() == as_trained[shown].tolist()
    # Only a training can show that a defence was idle.
    assert set(as_checkpoint["flags"].split(";")) == set(as_trained["flags"].split(";")) - {"idle"}


def test_a_terminal_of_80_columns_shows_whole_rows(run, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "80")
    assert main([*BASELINE_ONLY, "--set", "seeds=[0,1]", "--full"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.count("±") for line in lines if "DeepWordBug  " in line] == [3]


@pytest.mark.parametrize("command", ["", *COMMANDS.split()])
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert capsys.readouterr().out.startswith(f"usage: textsiege {command}")
