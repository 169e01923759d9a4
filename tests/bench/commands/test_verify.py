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
    for end in ("", "好"):  # with Chinese, only a window is searched
        rows.append((f"{TEST_ROWS[-1][0]} {'and so on ' * 2_000}{end}", TEST_ROWS[-1][1]))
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


def as_failure(record):
    return {"outcome": "failed", "adversarial": None, "prediction": record["label"]}


EDITS = [
    ("success", lambda r: {"adversarial": r["text"]}, "to the adversarial text"),
    ("success", lambda r: {"adversarial": r["adversarial"] + " "}, "do not give its text"),
    ("success", too_many_edits, "too many words"),
    ("success", lambda r: {"edits": [7]}, "no record"),
    ("success", lambda r: {"outcome": "failed"}, "does not go with"),
    ("success", lambda r: {"label": 1 - r["label"]}, "its label"),
    ("success", lambda r: {"text": r["text"] + "!"}, "its text"),
    ("success", lambda r: {"queries": 10**6}, "budget"),
    ("success", lambda r: {"queries": "many"}, "no record"),
    ("success", lambda r: {"cell": "other"}, "another cell"),
    ("success", as_failure, "checksum"),
    ("skipped", lambda r: {"outcome": "failed", "prediction": r["label"]}, "original text"),
    ("failed", lambda r: {"outcome": "skipped", "prediction": 1 - r["label"]}, "original text"),
    ("failed", lambda r: {"example": "new"}, "no stored prediction"),
]


@pytest.mark.parametrize(("outcome", "edit", "cause"), EDITS)
def test_an_edited_record_is_caught(outcome, edit, cause, attacked, tmp_path, capsys):
    shutil.copytree(attacked, tmp_path, dirs_exist_ok=True)
    record = next(r for r in records(attacked) if r["outcome"] == outcome and not r["window"])
    record |= edit(record)
    if cause != "checksum":
        del record["checksum"]
    [path] = (tmp_path / "records").iterdir()
    path.write_text(json.dumps(record) + "\n")
    assert main(["verify", str(tmp_path)]) == 1
    fault = capsys.readouterr().out.splitlines()[0]
    assert "line 1" in fault and cause in fault


def test_a_missing_model_is_bad_usage(run, capsys):
    shutil.rmtree(RunFolder(run).path / "models")
    assert main(["verify", str(run)]) == 2
    assert "verify needs the models" in capsys.readouterr().err
