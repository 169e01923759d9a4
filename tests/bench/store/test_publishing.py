"""No command removes or overwrites a file that textsiege did not write."""

from pathlib import Path

import pytest

from textsiege.bench.cli import main
from textsiege.bench.store.ledger import LEDGER

UNWRITTEN = ("typos.csv", "test_sets.csv", "certified.csv", "sweep_1.png", ".partial/notes.txt")


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def put(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("my,own\n1,2\n")
    return contents(folder)


def test_a_user_s_files_stay_beside_a_report(run):
    theirs = put("mine", *UNWRITTEN, "adversarial.csv")
    for _ in range(2):
        assert main(["report", str(run), "--out=mine", "--no-texts"]) == 0
        assert contents("mine").items() > theirs.items()


@pytest.mark.parametrize("name", ["adversarial.csv", "results.csv", "index.html"])
@pytest.mark.parametrize("earlier", ["none", "listed", "unlisted"])
def test_a_report_never_takes_the_place_of_a_user_s_file(name, earlier, run, capsys):
    command = ["report", str(run), "--out=mine"]
    if earlier != "none":
        assert main(command) == 0
    if earlier == "unlisted":
        Path("mine", LEDGER).unlink()
    before = put("mine", name)
    assert (main(command), contents("mine")) == (2, before)
    assert name in capsys.readouterr().err.splitlines()[-1]


def test_a_report_clears_its_own_files_even_after_git_changed_their_line_ends(run):
    for file in (run / "report").glob("*.csv"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert main(["report", str(run), "--no-texts"]) == 0
    assert not (run / "report/adversarial.csv").exists()


def test_junit_replaces_only_its_own_file(run):
    command = ["compare", str(run), str(run), "--junit"]
    assert [main([*command, "out/gate.xml"]) for _ in range(2)] == [0, 0]
    before = put("out", "notes.xml")
    assert (main([*command, "out/notes.xml"]), contents("out")) == (2, before)


@pytest.mark.plots
def test_a_released_report_without_a_ledger_is_replaced(run):
    assert main(["report", str(run)]) == 0
    later = ("training.csv", "training.png", "training.svg", "results_by_class.csv", LEDGER)
    for name in (*later, "accuracy_by_edits.png", "accuracy_by_edits.svg"):
        (run / "report" / name).unlink()
    theirs = put(run / "report", "typos.csv")[run / "report/typos.csv"]
    with (run / "report/results.md").open("a") as edited:
        edited.write("My notes")
    plot = (run / "report/aua_by_attack.png").read_bytes()
    (run / "report/sweep_1.png").write_bytes(plot)
    assert main(["report", str(run), "--no-texts"]) == 0
    assert (run / "report-earlier-1/results.md").read_text().endswith("My notes")
    assert (run / "report-earlier-1/sweep_1.png").read_bytes() == plot
    assert (run / "report/typos.csv").read_bytes() == theirs
    assert not (run / "report/adversarial.csv").exists()
