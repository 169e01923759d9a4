"""Result files give what their run folder gives."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from msgspec import structs

from support.errors import refused
from support.paths import TESTS
from support.project import TEST_ROWS
from textsiege.bench.cli import main
from textsiege.bench.store import result_file
from textsiege.bench.store.export import export
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.result_file import read_result, runs_in
from textsiege.core.errors import UsageError
from textsiege.core.manifest import ExtraSetEntry
from textsiege.reports.report import write_report

STORED = TESTS / "released/stored_runs"


@pytest.fixture
def data(finished):
    return RunFolder(finished / "runs/films").read()


def exported(data, folder):
    """The folder's files afterwards, and what the export said."""
    said = "\n".join(export(data, folder))
    return sorted(folder.glob("*.json")), said


def tables_of(runs, folder):
    folder.mkdir()
    write_report(runs, folder, texts=False)
    tables = {path.name: pd.read_csv(path) for path in folder.glob("*.csv")}
    return {
        name: table.drop(columns="board", errors="ignore").to_csv()
        for name, table in tables.items()
    }


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_report_of_the_files_has_the_run_s_tables(version, tmp_path):
    run = STORED / f"format-{version}"
    assert main(["export", str(run), "--out", str(tmp_path / "results")]) == 0
    expected = tables_of(runs_in(run), tmp_path / "of-run")
    assert tables_of(runs_in(tmp_path / "results"), tmp_path / "of-files") == expected
    assert "differences.csv" in expected


def test_a_file_has_no_text_and_no_folder_s_name(data, finished, tmp_path):
    files, _ = exported(data, tmp_path)
    stored = "".join(path.read_text() for path in files)
    assert len(files) == 3
    assert not any(text in stored for text, _ in TEST_ROWS)
    assert str(finished) not in stored


def test_the_gate_takes_files_as_it_takes_a_run(data, finished, tmp_path, capsys):
    exported(data, tmp_path)
    run, said = finished / "runs/films", []
    for base in (run, tmp_path):
        assert main(["compare", str(base), str(run), "--no-texts"]) == 0
        said.append(capsys.readouterr().out)
    assert said[0] == said[1] != ""


def with_manifest(data, **fields):
    return replace(data, manifest=structs.replace(data.manifest, **fields))


def test_a_further_seed_joins_its_row_s_file(data, tmp_path):
    files, _ = exported(data, tmp_path)
    manifest = data.manifest
    other = with_manifest(
        data,
        defenders=manifest.defenders[:1],
        models=[structs.replace(manifest.models[0], seed=1)],
        cells=[structs.replace(manifest.cells[0], seed=1)],
    )
    assert exported(other, tmp_path)[0] == files
    assert [len(read_result(path)[1]) for path in files] == [2, 1, 1]
    assert exported(other, tmp_path)[1].count("is up to date") == 1


def test_an_export_without_a_test_set_keeps_that_of_an_earlier_one(data, tmp_path):
    models = data.manifest.models
    hard = {"name": "hard", "source": None, "test": "hard.csv"}
    with_set = with_manifest(
        replace(data, test_sets=data.predictions),
        config=data.manifest.config | {"test_sets": [hard]},
        models=[
            structs.replace(m, test_sets=[ExtraSetEntry("hard", "d", m.predictions)])
            for m in models
        ],
    )
    for each in (with_set, data):
        exported(each, tmp_path)
    for run, model in zip(runs_in(tmp_path), models, strict=True):
        expected = data.predictions[model.predictions].sort_values("example")
        assert list(run.test_sets[model.predictions]["right"]) == list(expected["right"])


def test_an_unfinished_row_is_left_out_and_named(data, tmp_path):
    cell = data.manifest.cells[1]
    data.records[cell.key].popitem()
    files, said = exported(data, tmp_path)
    assert len(files) == 2
    assert f"Left out {cell.defender}, seed 0" in said


def places_in(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 2)):
            yield value, key
            yield from places_in(value[key])


@pytest.mark.parametrize("is_released", [False, True])
def test_a_damaged_file_gives_a_message_and_never_a_crash(is_released, data, tmp_path):
    released = min((TESTS / "released/result_files").iterdir())
    whole = (released if is_released else exported(data, tmp_path)[0][1]).read_text()
    path, rng, accepted = tmp_path / "damaged.json", random.Random(0), []
    for _ in range(100):
        stored = json.loads(whole)
        holder, key = rng.choice(list(places_in(stored)))
        if rng.random() < 0.3:
            del holder[key]
        else:
            holder[key] = rng.choice([None, -1, "x", [], {}])
        path.write_text(json.dumps(stored))
        try:
            accepted.append(runs_in(path))
        except UsageError as error:
            assert path.name in str(error)
    assert len(accepted) < 80
    for number, runs in enumerate(accepted[:4]):
        assert "results.csv" in tables_of(runs, tmp_path / str(number))


@pytest.mark.parametrize("settings", [{"scope": []}, {"stages": [["a name alone"]]}])
def test_an_attack_s_settings_are_checked_before_a_report_reads_them(settings, data, tmp_path):
    path = exported(data, tmp_path)[0][0]
    stored = json.loads(path.read_text())
    stored["manifest"]["attacks"][0]["settings"] |= settings
    path.write_text(json.dumps(stored))
    with refused("damaged-file", *settings):
        runs_in(path)


def test_a_file_cannot_bring_texts_into_a_report(data, tmp_path):
    path = exported(data, tmp_path)[0][0]
    stored = json.loads(path.read_text())
    columns = stored["seeds"][0]["cells"][0]["records"]
    columns["text"] = ["planted"] * len(columns["outcome"])
    path.write_text(json.dumps(stored))
    [records] = runs_in(path)[0].records.values()
    assert {record.text for record in records.values()} == {None}


@pytest.mark.parametrize(
    ("limit", "code"), [("MAX_BYTES", "result-too-large"), ("MAX_PREDICTIONS", "damaged-file")]
)
def test_a_file_that_is_too_large_is_refused(limit, code, monkeypatch):
    monkeypatch.setattr(result_file, limit, 10)
    with refused(code, "over 10 "):
        runs_in(TESTS / "released/result_files")


@pytest.mark.parametrize(
    ("content", "code"), [('{"result_format": 99}', "newer-format"), ("[]", "not-a-result-file")]
)
def test_another_format_is_refused(content, code, tmp_path):
    Path(tmp_path, "row.json").write_text(content)
    with refused(code, "row.json"):
        runs_in(tmp_path)
