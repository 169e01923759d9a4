import json
import random

import pytest
from msgspec.structs import replace

from support.errors import refused
from support.paths import TESTS
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.records import parse_record, record_fields, was_edited
from textsiege.core.files import atomic_write
from textsiege.core.records import Record

STORED = TESTS / "released/stored_runs"
RECORD = Record("failed", 0, 10, 8, cell="key", example="0", text="a film", label=0)
LINE = record_fields(RECORD)


@pytest.mark.parametrize("version", [2, 3])
def test_a_record_is_written_with_the_fields_and_checksum_that_it_had(version):
    files = (STORED / f"format-{version}/records").iterdir()
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    assert lines and not any(map(was_edited, lines))
    for line in lines:
        assert json.loads(json.dumps(record_fields(parse_record(line)))) == json.loads(line)


@pytest.mark.parametrize("seed", range(10))
def test_a_cut_at_any_byte_loses_only_the_line_that_it_cuts(seed, tmp_path):
    rng, store, expected = random.Random(seed), RunFolder(tmp_path), {}
    for _ in range(12):
        store.repair_records("key")
        before = store.records_file("key").stat().st_size
        text = "".join(rng.choices('a\n\r"\\\u2028é🙂\ud83d\0', k=9))
        store.append_record(record := replace(RECORD, example=str(rng.randrange(5)), text=text))
        content = store.records_file("key").read_bytes()
        if rng.random() < 0.5:  # after a power cut, the rest may read as zeros
            cut = content[: rng.randrange(before, len(content))]
            store.records_file("key").write_bytes(cut + bytes(rng.choice([0, 99])))
        else:
            expected[record.example] = record
        assert store.read_records("key") == expected


@pytest.mark.parametrize(
    "line",
    ["{", "7", "{}", json.dumps(LINE | {"outcome": "robust"}), json.dumps(LINE | {"text": None})],
)
def test_a_damaged_line_is_named_and_left_alone(line, tmp_path):
    store = RunFolder(tmp_path)
    store.repair_records("key")
    store.records_file("key").write_text(f"{json.dumps(LINE)}\n\n{line}\n")
    with refused("damaged-file", "line 3"):
        store.read_records("key")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "kept.json").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_key_cannot_lead_out_of_the_folder(tmp_path):
    with refused("bad-key", "../../secret"):
        RunFolder(tmp_path).read_records("../../secret")


@pytest.mark.parametrize(
    ("edit", "code", "named"),
    [
        (lambda manifest: manifest["models"][0].pop("key"), "damaged-file", "models[0]"),
        (lambda manifest: manifest["data"].update(sample=7), "damaged-file", "sample"),
        (lambda manifest: manifest["config"].update(task={"kind": "new"}), "newer-format", "new"),
        (lambda manifest: manifest["config"]["task"].update(odd=1), "damaged-file", "odd"),
        (lambda manifest: manifest.update(format_version=99), "newer-format", "99"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused_with_the_place(edit, code, named, tmp_path):
    manifest = json.loads((STORED / "format-3/manifest.json").read_text())
    edit(manifest)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with refused(code, named):
        RunFolder(tmp_path).read()
