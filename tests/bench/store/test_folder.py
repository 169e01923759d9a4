import json
import random

import pytest

from support.made_up_runs import made_up_run
from textsiege.bench.store.folder import RunFolder
from textsiege.core.errors import UsageError
from textsiege.core.files import atomic_write

RECORD = made_up_run({"one": "F"}).records["0-one"]["0"] | {"cell": "key", "edits": []}


@pytest.mark.parametrize("seed", range(30))
def test_a_cut_at_any_byte_loses_only_the_line_that_it_cuts(seed, tmp_path):
    rng, store, expected = random.Random(seed), RunFolder(tmp_path), {}
    for _ in range(12):
        store.mend_records("key")
        before = store.records_file("key").stat().st_size
        text = "".join(rng.choices('a\n\r"\\\u2028é🙂\0', k=9))
        store.append_record(record := RECORD | {"example": str(rng.randrange(5)), "text": text})
        content = store.records_file("key").read_bytes()
        if rng.random() < 0.5:  # after a power cut, the rest may read as zeros
            cut = content[: rng.randrange(before, len(content))]
            store.records_file("key").write_bytes(cut + bytes(rng.choice([0, 99])))
        else:
            expected[record["example"]] = record
        assert store.read_records("key") == expected


@pytest.mark.parametrize("line", ["{", "7", json.dumps(RECORD | {"outcome": "robust"}), "{}"])
def test_a_damaged_line_is_named_and_left_alone(line, tmp_path):
    store = RunFolder(tmp_path)
    store.mend_records("key")
    store.records_file("key").write_text(f"{json.dumps(RECORD)}\n\n{line}\n")
    with pytest.raises(UsageError, match="line 3 is damaged"):
        store.read_records("key")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "kept.json").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_a_key_cannot_lead_out_of_the_folder(tmp_path):
    with pytest.raises(UsageError, match="not a key"):
        RunFolder(tmp_path).read_records("../../secret")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest["models"][0].pop("key"), r"damaged: .*`key`.*models\[0\]"),
        (lambda manifest: manifest["data"].update(sample=7), "damaged: .*sample"),
        (lambda manifest: manifest["config"].update(task={"kind": "new"}), "newer textsiege"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused_with_the_place(edit, message, tmp_path):
    RunFolder(tmp_path).write_manifest(made_up_run({"one": "F"}).manifest)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    edit(manifest)
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(UsageError, match=message):
        RunFolder(tmp_path).read()
