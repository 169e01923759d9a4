"""No command removes or overwrites a file that textsiege did not write."""

import shutil
from pathlib import Path

import pytest

from support.errors import refused
from support.paths import TESTS
from textsiege.bench.cli import main
from textsiege.bench.store import report_folder
from textsiege.bench.store.report_folder import FILE_LIST, publish

RELEASED = TESTS / "released"


@pytest.fixture(autouse=True)
def small_report(monkeypatch):
    def write_report(runs, folder, texts, all_plots):
        for name in ("results.csv", "results.md", "index.html", *["adversarial.csv"] * texts):
            (folder / name).write_text("a,new\nreport\n")

    monkeypatch.setattr(report_folder, "write_report", write_report)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def put(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("my,own\n1,2\n")
    return contents(folder)


def test_a_user_s_files_stay_beside_a_report(tmp_path):
    theirs = put(tmp_path, "typos.csv", "sweep_1.png", ".partial/notes.txt", "adversarial.csv")
    for _ in range(2):
        publish([], tmp_path, pytest.fail, texts=False)
        assert contents(tmp_path).items() > theirs.items()


@pytest.mark.parametrize("name", ["adversarial.csv", "results.csv", "index.html"])
@pytest.mark.parametrize("earlier", ["none", "listed", "unlisted"])
def test_a_report_never_replaces_a_user_s_file(name, earlier, tmp_path):
    if earlier == "listed":
        publish([], tmp_path, pytest.fail)
    if earlier == "unlisted":
        shutil.copytree(RELEASED / "unlisted_report", tmp_path, dirs_exist_ok=True)
    before = put(tmp_path, name)
    with refused("would-overwrite", name):
        publish([], tmp_path, pytest.fail)
    assert contents(tmp_path) == before


def test_a_report_removes_its_own_files_even_after_git_changed_their_line_ends(tmp_path):
    publish([], tmp_path, pytest.fail)
    for file in tmp_path.glob("*.csv"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    publish([], tmp_path, pytest.fail, texts=False)
    assert not (tmp_path / "adversarial.csv").exists()


def test_a_released_report_without_a_list_is_backed_up_and_replaced(tmp_path):
    folder = shutil.copytree(RELEASED / "unlisted_report", tmp_path / "report")
    with (folder / "results.md").open("a") as edited:
        edited.write("My notes")
    before, warnings = put(folder, "typos.csv"), []
    publish([], folder, warnings.append, texts=False)
    backup = tmp_path / "report-earlier-1"
    assert str(backup) in warnings[0]
    assert (folder / "typos.csv").read_bytes() == before.pop(folder / "typos.csv")
    assert contents(backup) == {backup / file.name: content for file, content in before.items()}
    names = {file.name for file in folder.iterdir()}
    assert names == {FILE_LIST, "results.csv", "results.md", "index.html", "typos.csv"}


def test_junit_replaces_only_its_own_file(tmp_path):
    command = ["compare", *[str(RELEASED / "stored_runs/format-1")] * 2, "--junit"]
    assert [main([*command, f"{tmp_path}/gate.xml"]) for _ in range(2)] == [0, 0]
    before = put(tmp_path, "notes.xml")
    assert (main([*command, f"{tmp_path}/notes.xml"]), contents(tmp_path)) == (2, before)
