import json
import shutil

import pandas as pd
import pytest

from support.errors import refused
from support.paths import TESTS
from textsiege.bench.commands.audit import export_sheet, import_sheet
from textsiege.bench.store.folder import RunFolder


@pytest.fixture
def store(tmp_path):
    return RunFolder(shutil.copytree(TESTS / "released/stored_runs/format-2", tmp_path / "run"))


@pytest.fixture
def sheet(store, tmp_path):
    export_sheet(store, tmp_path / "sheet.csv", 100)
    return pd.read_csv(tmp_path / "sheet.csv")


def test_a_sheet_has_the_ids_that_a_release_gave_its_texts(store, sheet):
    released = json.loads((store.path / "labels.json").read_text())
    assert released and released.keys() <= set(sheet["id"])


@pytest.mark.parametrize(
    ("fill", "code"),
    [
        (lambda sheet: sheet, "no-labels"),
        (lambda sheet: sheet.assign(label="neutral"), "unknown-label"),
        (lambda sheet: sheet.assign(id="t1", label="?"), "unknown-text"),
        (lambda s: s.iloc[[0, 0]].assign(label=s["choices"][0].split(" / ")[:2]), "two-labels"),
    ],
)
def test_a_bad_sheet_changes_no_label(fill, code, store, sheet, tmp_path):
    before = (store.path / "labels.json").read_bytes()
    fill(sheet).to_csv(tmp_path / "filled.csv", index=False)
    with refused(code, "filled.csv"):
        import_sheet(store, tmp_path / "filled.csv", print)
    assert (store.path / "labels.json").read_bytes() == before
