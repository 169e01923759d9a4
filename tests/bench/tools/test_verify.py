import json
import shutil

import pytest

from support.project import TEST_ROWS, records
from support.reviews import write_reviews
from textsiege.bench.cli import main
from textsiege.bench.store.folder import RunFolder


@pytest.fixture(scope="module")
def attacked(victim_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("attacked")
    rows = [*TEST_ROWS, ("it is as it is", 0), ("it is as it is", 1)]
    rows.append((f"{TEST_ROWS[-1][0]} {'and so on ' * 2_000}", TEST_ROWS[-1][1]))
    arguments = ["--data", str(write_reviews(folder / "test.jsonl", rows))]
    arguments += ["--model", str(victim_folder), "--attack", "textbugger"]
    assert main(["run", *arguments, "--out", str(folder / "run")]) == 0
    (folder / "test.jsonl").unlink()
    return folder / "run"


def test_untouched_runs_hold(attacked, run, capsys):
    assert {each["outcome"] for each in records(attacked)} == {"skipped", "success", "failed"}
    assert any(each["window"] for each in records(attacked))
    assert (main(["verify", str(attacked)]), main(["verify", str(run)])) == (0, 0)
    assert capsys.readouterr().out.count("all hold") == 2


def too_many_edits(record):
    words = record["text"].split()
    edits = [[place, word, "x"] for place, word in enumerate(words)]
    return {"edits": edits}


@pytest.mark.parametrize(
    ("outcome", "edit", "cause"),
    [
        ("success", lambda r: {"adversarial": r["text"]}, "to the adversarial text"),
        ("success", lambda r: {"adversarial": r["adversarial"] + " "}, "do not give its text"),
        ("success", too_many_edits, "too many words"),
        ("success", lambda r: {"edits": [7]}, "no record"),
        ("success", lambda r: {"outcome": "failed"}, "does not go with"),
        ("success", lambda r: {"label": 1 - r["label"]}, "its label"),
        ("success", lambda r: {"text": r["text"] + "!"}, "its text"),
        ("success", lambda r: {"queries": 10**6}, "budget"),
        ("success", lambda r: {"queries": "many"}, "no record"),
        ("skipped", lambda r: {"outcome": "failed", "prediction": r["label"]}, "original text"),
        ("failed", lambda r: {"outcome": "skipped", "prediction": 1 - r["label"]}, "original text"),
        ("failed", lambda r: {"example": "new"}, "no stored prediction"),
    ],
)
def test_an_edited_record_is_caught_without_its_checksum(
    outcome, edit, cause, attacked, tmp_path, capsys
):
    assert edited_and_verified(attacked, tmp_path, outcome, edit, sealed=False) == 1
    assert cause in capsys.readouterr().out


def test_a_success_made_into_a_plausible_failure_is_caught(attacked, tmp_path, capsys):
    def flatter(record):
        return {"outcome": "failed", "adversarial": None, "prediction": record["label"]}

    assert edited_and_verified(attacked, tmp_path, "success", flatter, sealed=True) == 1
    assert "checksum" in capsys.readouterr().out


def edited_and_verified(attacked, folder, outcome, edit, sealed):
    shutil.copytree(attacked, folder, dirs_exist_ok=True)
    found = records(folder)
    record = next(each for each in found if each["outcome"] == outcome and not each["window"])
    record.update(edit(record))
    if not sealed:
        del record["checksum"]
    [path] = (folder / "records").iterdir()
    path.write_text("".join(json.dumps(each) + "\n" for each in found))
    return main(["verify", str(folder)])


def test_a_missing_model_is_bad_usage(run, capsys):
    shutil.rmtree(RunFolder(run).path / "models")
    assert main(["verify", str(run)]) == 2
    assert "verify needs the models" in capsys.readouterr().err
