"""Each guide's own files and commands, in an empty folder, and all that the docs point to."""

import re
import runpy
import tomllib

import pandas as pd
import pytest

from support.guides import DOCS, anchors_of, prose_of, saved_with_commands
from support.paths import ROOT, is_in_a_clone
from textsiege.bench.cli import main
from textsiege.bench.config.entries import KINDS
from textsiege.bench.store.folder import RunFolder
from textsiege.reports.origins import Origin

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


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


@pytest.mark.long
@pytest.mark.plots
def test_the_tutorial(follow, tmp_path, capsys):
    [printed] = follow("tutorial.md")
    shown = (DOCS / "tutorial.md").read_text("utf-8").split("```text\n")[1]
    # Rounding differs between processors, and grows in training.
    for row, points in (("Clean%", 3), ("Worst-case Aua%", 15)):
        ours, its = (
            re.findall(r"([\d.]+) \(", re.search(f"^{row}.*", text, re.M)[0])
            for text in (printed, shown)
        )
        assert len(its) == 2
        assert list(map(float, ours)) == pytest.approx(list(map(float, its)), abs=points)
    report = tmp_path / "runs/first/report"
    assert "a shell containing lead shot" in (report / "index.html").read_text("utf-8")
    assert (pd.read_csv(report / "differences.csv").query("measure == 'aua'")["p"] > 0.05).all()
    assert main(["run", "first.toml", "--dry-run"]) == 0
    assert "To do: 0 trainings and 0 searches." in capsys.readouterr().out


@pytest.mark.long
@pytest.mark.plots
def test_a_model_of_your_own(follow, tmp_path):
    *_, verified = follow("own-model.md")
    first, suite = (
        pd.read_csv(tmp_path / "runs" / name / "report/results.csv").iloc[0]
        for name in ("reviews", "my-model")
    )
    assert (first["n"], first["clean"], first["flags"]) == (10, 100, "saturated")
    successes = pd.read_csv(tmp_path / "runs/reviews/report/adversarial.csv")
    assert len(successes) == first["success"] > 0
    assert (suite["defender"], suite["attack"], suite["aua"]) == ("production", "standard", 0)
    assert "Checked 4 records (4 success): all hold." in verified


@pytest.mark.long
@pytest.mark.plots
def test_publish_a_leaderboard(follow, tmp_path, capsys):
    *_, reproduced = follow("leaderboard.md")
    assert "agrees exactly" in reproduced
    table = pd.read_csv(tmp_path / "site/results.csv")
    assert (set(table["defender"]), set(table["board"])) == ({"baseline", "freelb"}, {1})
    run = RunFolder(tmp_path / "runs/freelb").read()
    [record, *_] = next(iter(run.records.values())).values()
    for folder, shown in (("site", False), ("runs/freelb/report", True)):
        assert (record.text[:20] in (tmp_path / folder / "index.html").read_text()) == shown

    assert main(["report", "runs/freelb", "--no-texts"]) == 0
    assert not (tmp_path / "runs/freelb/report/adversarial.csv").exists()

    (tmp_path / "row.toml").write_text(config := Origin(run, "freelb").config_text([0, 1]))
    assert tomllib.loads(config)["defenders"][0]["steps"] == 2
    assert main(["run", "row.toml", "--out", "runs/freelb", "--dry-run"]) == 0
    assert "To do: 0 trainings and 0 searches." in capsys.readouterr().out


@pytest.mark.long
@pytest.mark.plots
def test_gate_a_release(follow, tmp_path):
    *_, printed = follow("gate.md")
    assert printed.startswith("## Robustness gate: failed")
    assert "<failure" in (tmp_path / "gate.xml").read_text()
    assert main(["compare", "runs/base", "runs/base", "--strict", "--max-drop", "0"]) == 0
    assert main(["compare", "runs/base", "runs/absent", "--junit", "gate.xml"]) == 2
    assert "<error" in (tmp_path / "gate.xml").read_text()


@pytest.mark.long
@pytest.mark.plots
def test_compare_a_new_defence(follow, tmp_path):
    checked, planned, *_ = follow("plug-ins.md")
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
    curves = pd.read_csv(tmp_path / "runs/adapter/report/training.csv")
    assert curves.query("name == 'adapter norm'")["value"].is_monotonic_increasing
    assert curves.query("name == 'adapter norm'")["value"].max() > 0.1
    assert main(["verify", "runs/mine"]) == 2
    for run in ("runs/mine", "runs/adapter"):
        assert main(["verify", run, "--plugins", "."]) == 0


@pytest.mark.long
def test_a_function_and_a_notebook(follow):
    _, evaluated = follow("python.md")
    assert "success" in evaluated and main(["verify", "runs/reviews", "--plugins", "."]) == 0


@pytest.mark.long
def test_harden_a_filter(follow, tmp_path):
    _, hardened, deployed, passed, *_, failed = follow("harden.md")
    assert len(hardened.splitlines()) <= 10 and "rose significantly" in hardened
    assert "spam" in deployed and passed.startswith("## Robustness gate: passed")
    assert failed.startswith("## Robustness gate: failed. Recall under DeepWordBug fell")


@pytest.mark.long
def test_tuning_for_a_paper(follow, tmp_path):
    [printed] = follow("paper.md")
    assert "best setting on validation data" in " ".join(printed.split())
    assert r"\label{" in (tmp_path / "runs/tune/report/results.tex").read_text()


@pytest.mark.long
@pytest.mark.plots
def test_a_filter_or_a_guard(follow, tmp_path):
    _, planned, table, _, _, gate = follow("detectors.md")
    assert "at most" in planned and "Recall under Disguise at 1% false positives" in table
    failing = [line.split("|")[1].strip() for line in gate.splitlines() if "REGRESSION" in line]
    assert failing[0] == "Recall under Capitals at 1% false positives"
    before, after = (
        pd.read_csv(tmp_path / f"runs/{name}/report/results.csv").set_index("attack")["aua"]
        for name in ("base", "fixed")
    )
    assert after["disguise"] > before["disguise"]


@pytest.mark.long
@pytest.mark.plots
def test_a_named_entity_tagger(follow, tmp_path):
    follow("tagging.md")
    ready, trained = (
        pd.read_csv(tmp_path / f"runs/{name}/report/results.csv") for name in ("ner", "names")
    )
    assert (set(ready["clean"]), len(ready)) == ({75}, 4)  # it takes Unicef for a person
    assert trained["clean"].min() > 80 and trained["aua"].min() < trained["sample_clean"].min()
    assert "[LOC Lisbon]" in (tmp_path / "runs/ner/report/index.html").read_text("utf-8")


@pytest.mark.long
@pytest.mark.plots
def test_protected_spans(follow, tmp_path):
    follow("protected-spans.md")
    successes = pd.read_csv(tmp_path / "runs/aspects/report/adversarial.csv")
    assert len(successes) and successes["adversarial"].str.contains("pasta|waiter").all()
    sets = pd.read_csv(tmp_path / "runs/aspects/report/test_sets.csv")
    assert (len(sets), sets["group_accuracy"].count()) == (4, 1)
    clean = pd.read_csv(tmp_path / "runs/relations/report/results.csv")["clean"]
    assert clean.iloc[0] > 90 and clean.iloc[-1] < 70


@pytest.mark.long
@pytest.mark.plots
def test_noisy_labels(follow, tmp_path):
    follow("noisy-labels.md")
    report = tmp_path / "runs/noise/report"
    table = pd.read_csv(report / "results.csv")
    assert len(set(table["defender"])) == 4 and table["filter_precision"].max() > 50
    assert len(pd.read_csv(report / "suspects.csv")) and (report / "sweep_1.png").exists()


@pytest.mark.long
@pytest.mark.plots
def test_an_entity_linker(follow, tmp_path):
    [printed] = follow("linking.md")
    assert "1 of 6 test golds are in no entry" in printed
    table = pd.read_csv(tmp_path / "runs/linking/report/results.csv")
    assert set(table["candidate_recall"].round()) == {83} and table["success"].any()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert is_in_a_clone(target), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_reference_is_that_of_the_schema_and_describes_every_key():
    reference = runpy.run_path(str(DOCS / "reference.py"))
    for path in reference["PAGES"]:
        page = path.read_text("utf-8")
        assert reference["filled"](page) == page, "Run `make reference`."
    keys = {
        key
        for table in reference["TABLES"].values()
        for key, described in table["properties"].items()
        if "description" not in described
    }
    assert keys == {"data", "test_sets", "task", "model", "threat", "resources", *KINDS}


def test_the_readme_lists_every_page():
    _, table = prose_of(ROOT / "README.md").split("## Docs")
    listed = re.findall(r"^\| \[.+?\]\((docs/.+?)\)", table, re.M)
    assert sorted(ROOT / each for each in listed) == PAGES[1:]


def test_every_file_that_contributing_names_exists():
    paths = re.findall(
        r"`([\w.-]+/[\w./-]*|\w+\.(?:py|toml|txt))`", prose_of(DOCS / "contributing.md")
    )
    assert "bench/pipeline/run.py" in paths
    made_by_a_script = ["build/gpu-kit"]
    assert [path for path in paths if not is_in_a_clone(ROOT / path)] == made_by_a_script
