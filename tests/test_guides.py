"""Each guide's own files and commands, in an empty folder."""

import runpy
import tomllib

import pandas as pd
import pytest

from support.guides import saved_with_commands
from textsiege.bench.cli import main
from textsiege.bench.store.folder import RunFolder
from textsiege.reports.origins import Origin

pytestmark = [pytest.mark.long, pytest.mark.plots]


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    def printed_by(page):
        monkeypatch.chdir(tmp_path)
        printed = []
        for (program, *arguments), status in saved_with_commands(page, tmp_path):
            if program == "python":
                runpy.run_path(*arguments)
            else:
                assert (program, main(arguments)) == ("textsiege", status)
            printed.append(capsys.readouterr().out)
        return printed

    return printed_by


def test_publish_a_leaderboard(follow, tmp_path, capsys):
    follow("leaderboard.md")
    table = pd.read_csv(tmp_path / "site/results.csv")
    assert (set(table["defender"]), set(table["board"])) == ({"baseline", "freelb"}, {1})
    run = RunFolder(tmp_path / "runs/freelb").read()
    [record, *_] = next(iter(run.records.values())).values()
    for folder, shown in (("site", False), ("runs/freelb/report", True)):
        assert (record["text"][:20] in (tmp_path / folder / "index.html").read_text()) == shown

    assert main(["report", "runs/freelb", "--no-texts"]) == 0
    assert not (tmp_path / "runs/freelb/report/adversarial.csv").exists()

    (tmp_path / "row.toml").write_text(config := Origin(run, "freelb").config_text([0, 1]))
    assert tomllib.loads(config)["defenders"][0]["steps"] == 2
    assert main(["run", "row.toml", "--out", "runs/freelb", "--dry-run"]) == 0
    assert "To do: 0 trainings and 0 searches." in capsys.readouterr().out


def test_gate_a_release(follow, tmp_path):
    *_, printed = follow("gate.md")
    assert printed.startswith("## Robustness gate: failed")
    assert "<failure" in (tmp_path / "gate.xml").read_text()
    assert main(["compare", "runs/base", "runs/base", "--strict", "--max-drop", "0"]) == 0
    assert main(["compare", "runs/base", "runs/absent", "--junit", "gate.xml"]) == 2
    assert "<error" in (tmp_path / "gate.xml").read_text()


def test_compare_a_new_defence(follow, tmp_path):
    checked, planned, _, _, evaluated = follow("plug-ins.md")
    assert checked.count("keeps the contract") == 4
    assert "To do: 3 trainings and 200 searches.\nEstimate" in planned
    table = pd.read_csv(tmp_path / "runs/mine/report/results.csv").query("attack != 'worst-case'")
    assert table["defender"].tolist() == [
        "baseline",
        "noise sigma=0.01",
        "noise sigma=0.05",
        "mine:Halves",
    ]
    assert (table["clean"].nunique(), table["success"].min() > 0) == (4, True)
    assert len(list((tmp_path / "runs/mine/models").iterdir())) == 3
    assert "3 passes" in (tmp_path / "runs/mine/report/index.html").read_text()
    assert (tmp_path / "runs/mine/report/sweep_1.png").exists()
    assert "success" in evaluated
    assert main(["verify", "runs/mine"]) == 2
    for run in ("runs/mine", "runs/reviews"):
        assert main(["verify", run, "--plugins", "."]) == 0
