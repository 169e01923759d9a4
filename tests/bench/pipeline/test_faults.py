"""Errors, changed inputs and missing things never give a stale result or cost finished work."""

import errno
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch

from support.project import TEST_ROWS, records, results, stored
from support.reviews import write_reviews
from textsiege.bench.cli import main
from textsiege.bench.pipeline import predict as stage
from textsiege.bench.store.folder import RunFolder
from textsiege.defenders import model_io as io
from textsiege.defenders.methods.adversarial_training import PGD
from textsiege.victims.transformer.classifier import Classifier

ONE_ATTACK = ["--data", "test.jsonl", "--attack", "deepwordbug"]


def latest(run):
    return RunFolder(run).read().records


def test_errors_stay_until_they_are_retried(run, victim_folder, monkeypatch, capsys):
    command, out = ["run", "--model", str(victim_folder), *ONE_ATTACK], run.parent / "test"
    assert main([*command, "--out", "undisturbed"]) == 0
    logits, odd = Classifier.logits, TEST_ROWS[-1][0]
    with monkeypatch.context() as patch:
        patch.setattr(
            Classifier,
            "logits",
            lambda own, texts, seen=None: 1 / 0 if odd in texts else logits(own, texts, seen),
        )
        assert main(command) == 3
    assert "Error in 1 of the searches: ZeroDivisionError" in capsys.readouterr().out
    assert [each["text"] for each in records(out) if each["outcome"] == "error"] == [odd]
    assert all("unscored" in flags for flags in results(out)["flags"])
    assert (main(command), len(records(out))) == (3, 20)
    assert (main([*command, "--retry-errors"]), len(records(out))) == (0, 21)
    assert latest(out) == latest(run.parents[1] / "undisturbed")
    assert results(out).equals(results(run.parents[1] / "undisturbed"))


def test_a_time_out_is_an_error_and_in_no_key(run, capsys):
    assert main(["run", "films.toml", "--sample", "7", "--set", "timeout=1e-6"]) == 3
    assert "TimeoutError" in capsys.readouterr().out
    assert set(results(run)["error"]) == {1}
    assert main(["run", "films.toml", "--sample", "7", "--retry-errors"]) == 0
    assert len(records(run)) == 3 * 8


def test_a_defender_out_of_memory_does_not_stop_the_rest(run, monkeypatch, capsys):
    monkeypatch.setattr(PGD, "train_step", lambda *_: torch.empty(2**50))
    assert main(["run", "films.toml", "--set", "defenders.pgd.steps=3", "--sample", "7"]) == 3
    assert "pgd, seed 0, failed: RuntimeError" in capsys.readouterr().out
    assert set(results(run).query("aua == ''")["defender"]) == {"pgd"}


def test_a_full_disk_is_no_defender_s_failure(run, monkeypatch, capsys):
    def full(*_):
        raise Exception(f"{os.strerror(errno.ENOSPC)} (os error 28)")  # as tokenizers does

    monkeypatch.setattr(io, "save", full)
    assert main(["run", "films.toml", "--set", "defenders.pgd.steps=3"]) == 2
    assert "make room" in capsys.readouterr().err
    assert not any(model.failure for model in RunFolder(run).read_manifest().models)
    assert len(list((run / "models").iterdir())) == 3


def test_an_added_attack_computes_only_its_cells(run):
    before = stored(run, "models", "predictions", "records")
    assert main(["run", "films.toml", "--attack", "deepwordbug", "--attack", "pwws"]) == 0
    after = stored(run, "models", "predictions", "records")
    assert (before.items() <= after.items(), len(after) - len(before)) == (True, 3)
    assert not (run / "earlier").exists()


def test_the_table_of_overwritten_data_can_still_be_made(run):
    then = (run / "report/results.csv").read_text()
    write_reviews(run.parents[1] / "test.jsonl", TEST_ROWS[8:])
    assert main(["run", "films.toml"]) == 0
    assert (run / "report/results.csv").read_text() != then
    assert main(["report", str(run / "earlier/1.json")]) == 0
    assert (run / "report/earlier/1/results.csv").read_text() == then


def flip(folder):
    classifier = io.load(folder)
    classifier.model.classifier.weight.data *= -1
    shutil.rmtree(folder)
    io.save(classifier, folder)


def test_new_weights_in_the_same_folder_are_a_new_model(run, victim_folder, capsys):
    model = shutil.copytree(victim_folder, run.parents[1] / "model")
    assert main(["run", "--model", "model", *ONE_ATTACK]) == 0
    assert "0 -> negative (output 0), 1 -> positive (output 1)" in capsys.readouterr().err
    clean = results(run.parent / "test")["clean"][0]
    flip(model)
    assert main(["verify", "runs/test"]) == 2
    assert main(["run", "--model", "model", *ONE_ATTACK]) == 0
    assert results(run.parent / "test")["clean"][0] == 100 - clean
    assert "which is below chance" in capsys.readouterr().err


def test_weights_that_change_during_a_run_give_no_record(run, victim_folder, monkeypatch, capsys):
    model = shutil.copytree(victim_folder, run.parents[1] / "model")
    predict = stage._predict
    monkeypatch.setattr(stage, "_predict", lambda *given: flip(model) or predict(*given))
    assert main(["run", "--model", "model", *ONE_ATTACK]) == 3
    assert "changed during the run" in capsys.readouterr().out
    assert records(run.parent / "test") == []


def test_a_deleted_model_must_come_back_the_same(run, monkeypatch, capsys):
    shutil.rmtree(run / "models")
    monkeypatch.setattr(PGD, "train_step", lambda _, step: (-step.loss()).backward())
    assert main(["run", "films.toml", "--sample", "7"]) == 3
    assert "training gave other weights" in " ".join(capsys.readouterr().out.split())
    assert set(results(run).query("aua == ''")["defender"]) == {"pgd"}


def test_a_busy_folder_is_refused_before_anything_is_loaded(run):
    check = (
        "import sys; from textsiege.bench.cli import main; print(main(), 'torch' in sys.modules)"
    )
    with RunFolder(run).locked():
        said = subprocess.check_output([sys.executable, "-c", check, "run", "films.toml"])
    assert said.split() == [b"2", b"False"]


def test_after_a_fetch_a_run_needs_no_connection(run, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENETUNREACH, "no network")

    assert main(["fetch", "films.toml"]) == 0
    for name in ("connect", "send", "sendall"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr("requests.Session.send", lambda *_, **__: refuse())
    assert main(["run", "films.toml", "--out", "offline"]) == 0
    assert records(run.parents[1] / "offline") == records(run)


@pytest.mark.parametrize("name", ["..", "../../up", "/up"])
def test_a_name_cannot_lead_out_of_the_runs_folder(name, run, victim_folder, tmp_path):
    names = [f"--set={key}={name}" for key in ("data.name", "defenders.0.name", "attacks.0.name")]
    before = set(tmp_path.rglob("*"))
    assert main(["run", "--model", str(victim_folder), *ONE_ATTACK, "--sample=1", *names]) == 0
    assert {
        path.relative_to(run.parent).parts[0] for path in set(tmp_path.rglob("*")) - before
    } in ({"_"}, {"up"})


def test_the_terminal_gets_no_control_characters(run, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    name = r'"\u001b]0;owned\u0007[red]"'
    assert (
        main(["run", "films.toml", f"--set=defenders.0.name={name}", f"--set=data.name={name}"])
        == 0
    )
    assert main(["run", "films.toml", f"--set=data.text={name}"]) == 2
    shown = "".join(capsys.readouterr())
    assert ("\x1b]" in shown, r"\x1b]0;owned\x07[red]" in shown) == (False, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [("#" * 1_000_001, "limit is 1,000,000"), ("a = " + "[" * 9_000, "not valid TOML")],
    ids=["large", "deep"],
)
def test_a_config_past_the_limits_is_refused(content, message, tmp_path, capsys):
    (tmp_path / "big.toml").write_text(content)
    assert main(["run", str(tmp_path / "big.toml")]) == 2
    assert message in capsys.readouterr().err
