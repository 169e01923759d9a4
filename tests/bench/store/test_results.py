"""Result files give what their run folder gives."""

import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from support.paths import TESTS
from support.project import TEST_ROWS
from textsiege.bench.cli import main
from textsiege.bench.store.columns import packed, unpacked


def exported(run, folder="results"):
    assert main(["export", str(run), "--out", str(folder)]) == 0
    return sorted(Path(folder).glob("*.json"))


def tables_of(source, folder):
    assert main(["report", str(source), "--out", str(folder), "--no-texts"]) == 0
    tables = {path.name: pd.read_csv(path) for path in Path(folder).glob("*.csv")}
    return {
        name: table.drop(columns="board", errors="ignore").to_csv()
        for name, table in tables.items()
    }


def test_a_report_of_the_files_has_the_run_s_tables(run):
    files = exported(run)
    expected = tables_of(run, "of-run")
    shutil.rmtree(run)
    assert tables_of("results", "of-files") == expected and "differences.csv" in expected
    assert len(files) == 3


@pytest.mark.parametrize("version", [1, 2])
def test_so_has_one_of_an_earlier_release_s_folder(version, tmp_path):
    run = TESTS / f"released/stored_runs/format-{version}"
    exported(run, tmp_path / "results")
    assert tables_of(tmp_path / "results", tmp_path / "a") == tables_of(run, tmp_path / "b")


def test_a_file_has_no_text_and_no_folder_s_name(run, finished):
    stored = "".join(path.read_text() for path in exported(run))
    assert not any(text in stored for text, _ in TEST_ROWS)
    assert str(finished) not in stored and str(run) not in stored


def test_the_gate_takes_files_as_it_takes_a_run(run, capsys):
    exported(run)
    capsys.readouterr()
    said = []
    for base in (run, "results"):
        assert main(["compare", str(base), str(run), "--no-texts"]) == 0
        said.append(capsys.readouterr().out)
    assert said[0] == said[1] != ""


def test_a_further_seed_joins_its_row_s_file(run, capsys):
    files = exported(run)
    only = ["--set=seeds=[1]", '--set=defenders=[{kind="baseline"}]']
    assert main(["run", "films.toml", "--out", "other", *only]) == 0
    assert exported("other") == files
    assert [len(json.loads(path.read_text())["seeds"]) for path in files] == [2, 1, 1]
    capsys.readouterr()
    exported("other")
    assert capsys.readouterr().out.count("is up to date") == 1


def test_an_unfinished_row_is_left_out_and_named(run, capsys):
    cell = json.loads((run / "manifest.json").read_text())["cells"][1]
    for path in (run / "records").iterdir():
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if cell["key"] not in line))
    assert len(exported(run)) == 2
    assert f"Left out {cell['defender']}, seed 0" in capsys.readouterr().out


def places_in(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 2)):
            yield value, key
            yield from places_in(value[key])


def test_a_damaged_file_gives_a_message_and_never_a_crash(run, capsys):
    path = exported(run)[1]
    whole, rng, refused = path.read_text(), random.Random(0), 0
    for _ in range(60):
        stored = json.loads(whole)
        holder, key = rng.choice(list(places_in(stored)))
        if rng.random() < 0.3:
            del holder[key]
        else:
            holder[key] = rng.choice([None, -1, "x", [], {}])
        path.write_text(json.dumps(stored))
        status = main(["report", str(path), "--out", "report"])
        said = capsys.readouterr().err
        assert status == 0 or (status == 2 and path.name in said), (key, said)
        refused += status == 2
    assert refused > 20


def test_a_newer_format_asks_for_an_upgrade(tmp_path, capsys):
    (tmp_path / "row.json").write_text('{"result_format": 99}')
    assert main(["report", str(tmp_path)]) == 2
    assert "Upgrade" in capsys.readouterr().err


def test_packed_records_come_back_whole():
    rng = random.Random(0)
    for _ in range(50):
        records = [
            {
                "outcome": rng.choice(["skipped", "success", "failed", "error"]),
                "queries": rng.choice([1, rng.randrange(99)]),
                "error": rng.choice([None, None, "x"]),
            }
            for _ in range(rng.randrange(1, 12))
        ]
        back = unpacked(json.loads(json.dumps(packed(records, ("queries", "error")))))
        assert [{"error": None} | each for each in back] == records


def test_an_export_without_a_test_set_keeps_that_of_an_earlier_one(run):
    for more in (['--set=test_sets=[{name="hard",test="train.jsonl"}]'], []):
        assert main(["run", "films.toml", "--out", str(run), *more]) == 0
        exported(run)
    assert tables_of("results", "report")["test_sets.csv"].count("hard") == 3
