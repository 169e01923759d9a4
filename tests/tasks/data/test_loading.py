"""The steps that all tasks share: the splits, the sample, and the keys of [data]."""

import json
from dataclasses import dataclass, fields
from functools import cached_property

import datasets
import pandas as pd
import pytest

from support.errors import refused
from support.loading import LONG, load, load_config, pairs_of, written
from textsiege.bench.config.loading import config_from_tables
from textsiege.core.errors import UsageError
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data import sources
from textsiege.tasks.data.base import TaskData
from textsiege.tasks.data.config import TEST_SET_KEYS, DataConfig
from textsiege.tasks.data.dataset import DataRequest, hash_examples, with_label_noise
from textsiege.tasks.data.table import Table


def test_samples_are_nested_and_ignore_the_order_of_rows(tmp_path):
    lines = [f"{LONG} {n},{n % 2}\n" for n in range(50)] + ["only four words here,0\n"]
    forward = written(tmp_path, "text,label\n" + "".join(lines))
    backward = written(tmp_path, "text,label\n" + "".join(reversed(lines)), "other.csv")
    assert load(test=forward, sample=10).sample == load(test=backward, sample=20).sample[:10]
    assert len(load(test=forward).sample) == 50


def test_validation_is_held_out_and_a_leak_draws_a_warning(tmp_path):
    path = written(tmp_path, "text,label\n" + "".join(f"{LONG} {n},{n % 2}\n" for n in range(50)))
    warnings = []
    found = load(train=path, test=path, trains=True, max_train=30, warn=warnings.append)
    assert (len(found.train), len(found.validation)) == (30, 5)
    assert not set(found.train) & set(found.validation)
    assert [warning.split(" test")[0] for warning in warnings] == ["30 of 50", "5 of 50"]


@pytest.mark.parametrize("count", [0, 1, 2_001])
def test_a_split_s_hash_is_that_of_its_examples_without_empty_spans(count):
    examples = [Example(str(n), LONG, n, ((0, 3),) * (n % 2)) for n in range(count)]
    expected = stable_hash([each if each.spans else each[:3] for each in examples])
    assert hash_examples(examples) == expected


class StarsData(TaskData):
    def parse_row(self, cells, data):
        return cells["review"], int(cells["stars"])


@dataclass(frozen=True)
class Stars(Classification):
    @cached_property
    def data(self):
        return StarsData(self)


def test_a_new_task_only_parses_its_rows(tmp_path):
    rows = "review,stars,shop\n" + "".join(f"text {n},{n % 5},{n % 2}\n" for n in range(30))
    path = str(written(tmp_path, rows))
    data = DataConfig(train=path, test=path, sample=3, max_test=10)
    more = DataConfig(name="more", test=path, by="shop")
    found = Stars().data.load(DataRequest(data, [path], [more], trains=True))
    assert [*map(len, (found.train, found.validation, found.test, found.sample))] == [57, 3, 10, 3]
    assert list(found.test_sets) == ["more", "more: 0", "more: 1"]
    assert pairs_of(found.test_sets["more"])[7] == ("text 7", 2)
    written(tmp_path, f"{rows}text,many,0\n")
    with refused("bad-row", "row 32", "many"):
        Stars().data.load(DataRequest(data))


# For each key, a value that none of the files below is read with by default.
VALUES = {
    "name": "renamed",
    "split": "validation",
    "source": "./nowhere",
    "subset": "second",
    "train": "nowhere.csv",
    "validation": "nowhere.csv",
    "test": "nowhere.csv",
    "text": "absent",
    "text_pair": "absent",
    "label": "absent",
    "attack_field": "text_pair",
    "labels": ["1", "0"],
    "ignore_labels": ["0"],
    "label_threshold": 5,
    "separator": "!",
    "quote": "~",
    "encoding": "cp1251",
    "columns": ["first", "second", "third"],
    "sheet": "absent",
    "max_train": 3,
    "max_test": 4,
    "sample": 1,
    "label_noise": 0.5,
    "noise_seed": 1,
    "group": "absent",
    "by": "absent",
    "offsets": "words",
}
TABLES = ("a.csv", "a.tsv", "a.xlsx", "a.jsonl", "a.parquet", "saved", "hub")
FORMS = {
    "classification": (*TABLES, "spaced.txt", "fasttext.txt", "classes"),
    "detection": ("a.csv", "a.jsonl"),
    "tagging": (*TABLES, "a.conll", "words.csv", "offsets.jsonl"),
    "linking": TABLES,
}
# These have one text and one label, to which `text` and `label` only give names.
NAMELESS = ("spaced.txt", "fasttext.txt", "classes")
TEXTS = [f"~café~ number {number} opens early today" for number in range(12)]
TAGS = ["B-ORG", "O", "O", "O", "O", "O"]


def rows_for(task):
    if task == "tagging":
        return [{"text": text, "label": " ".join(TAGS)} for text in TEXTS]
    return [{"text": text, "label": str(number % 2)} for number, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {task: write_forms(tmp_path_factory.mktemp(task), task) for task in FORMS}


def write_forms(folder, task):
    def write(name, lines):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(lines), "utf-8")

    rows = rows_for(task)
    table = pd.DataFrame(rows)
    table.to_csv(folder / "a.csv", index=False)
    table.to_csv(folder / "a.tsv", index=False, sep="\t")
    table.to_excel(folder / "a.xlsx", index=False)
    table.to_json(folder / "a.jsonl", orient="records", lines=True, force_ascii=False)
    table.to_parquet(folder / "a.parquet")
    splits = dict.fromkeys(("train", "test"), datasets.Dataset.from_list(rows))
    datasets.DatasetDict(splits).save_to_disk(folder / "saved")
    write("spaced.txt", (f"{row['label']} {row['text']}" for row in rows))
    write("fasttext.txt", (f"__label__{row['label']} {row['text']}" for row in rows))
    for number, row in enumerate(rows):
        write(f"classes/{row['label']}/{number}.txt", [row["text"]])
    words = [list(zip(text.split(), TAGS, strict=True)) for text in TEXTS]
    write("a.conll", ("".join(f"{word} {tag}\n" for word, tag in own) for own in words))
    by_word = (f"{n},{word},{tag}" for n, own in enumerate(words) for word, tag in own)
    write("words.csv", ["sentence_id,word,tag", *by_word])
    offsets = ({"text": text, "label": [[0, 6, "ORG"]]} for text in TEXTS)
    write("offsets.jsonl", (json.dumps(row, ensure_ascii=False) for row in offsets))
    write("known.csv", ["id,name", "0,early café", "1,late café"])
    return folder


def outcome(folder, task, data, test_set=None, defender=None):
    """All that a run would take from its data, or else the message that refuses it."""
    own = {"linking": {"candidates": "known.csv"}, "detection": {"positive": "1"}}.get(task, {})
    tables = {
        "task": {"kind": task} | own,
        "data": dict(data),
        "test_sets": [{"name": "further"} | test_set] if test_set else [],
        "defenders": [defender or {"kind": "trigram" if task == "linking" else "baseline"}],
        "attacks": [{"kind": "null"}],
    }
    try:
        config = config_from_tables(tables, folder)
        dataset = load_config(config)
    except UsageError as error:
        return f"{error.code}: {error}"
    if share := config.defenders[0].label_noise:
        dataset = with_label_noise(dataset, share, config.data.noise_seed)
    splits = dataset.train, dataset.validation, dataset.test, dataset.sample, dataset.test_sets
    return dataset.name, dataset.classes, dataset.attack_field, *splits


def test_every_key_is_tried():
    of_attacks = {"language"}  # which test_languages.py tries
    assert VALUES.keys() | of_attacks == {key.name for key in fields(DataConfig)}


@pytest.mark.parametrize("section", ["data", "test_sets.0"])
@pytest.mark.parametrize(("task", "form"), [(task, form) for task in FORMS for form in FORMS[task]])
def test_each_key_takes_effect_or_is_refused(task, form, section, folders, monkeypatch):
    def hub_table(source, subset, split):
        if split not in ("train", "test"):
            raise UsageError(f"no split {split}")
        return Table(source, enumerate(rows_for(task)[bool(subset) :], 1), keys=("subset",))

    def read(**keys):
        if section == "data":
            return outcome(folders[task], task, splits | keys)
        tested = {key: value for key, value in splits.items() if key != "train"}
        return outcome(folders[task], task, {"train": "a.csv", "test": "a.csv"}, tested | keys)

    monkeypatch.setattr(sources, "read_hub_split", hub_table)
    splits = {"source": form} if form in ("saved", "hub") else {"train": form, "test": form}
    plain = read()
    assert not isinstance(plain, str), plain
    for key, value in VALUES.items():
        if key in ("text", "label") and form in NAMELESS:
            continue
        is_seed = key == "noise_seed" and task in ("classification", "detection")
        beside = {"label_noise": 0.5} if is_seed else {}
        found = read(**beside, **{key: value})
        if section != "data" and key not in TEST_SET_KEYS:
            assert "unknown key" in found, key
        else:
            assert found != (read(**beside) if beside else plain), key
        if isinstance(found, str) and found.startswith("unused-key"):
            assert f"{section}.{key} " in found


def test_a_key_that_one_of_the_files_reads_is_kept(folders):
    data = {"train": ["a.parquet", "a.xlsx"], "test": "a.jsonl", "sheet": "Sheet1"}
    train = outcome(folders["classification"], "classification", data)[3]
    assert len(train) == 11 + 12  # one row of the first file is held out


def test_label_noise_is_refused_where_nothing_trains(folders):
    data = {"test": "a.csv", "label_noise": [0, 0.2]}
    ready = {"kind": "checkpoint", "path": "some/model"}
    assert "data.label_noise" in outcome(folders["detection"], "detection", data, defender=ready)


@pytest.mark.parametrize(
    ("content", "text", "label"),
    [
        ("a,b,c\nx,{0},0\ny,{1},1\n", 2, 3),
        (",,b,c\n5,6,{0},0\n7,8,{1},1\n", 3, 4),
        ("0,2,{0}\n1,3,{1}\n", 3, 1),
        ("{0} 0\n{1} 1\n" * 2, 1, 2),
    ],
)
def test_a_column_may_be_named_by_its_number(content, text, label, tmp_path):
    (tmp_path / "a.txt").write_text(content.format(*TEXTS), "utf-8")
    data = {"train": "a.txt", "test": "a.txt", "text": text, "label": label}
    test = outcome(tmp_path, "classification", data)[5]
    assert [(each.text, each.label) for each in test[:2]] == [(TEXTS[0], 0), (TEXTS[1], 1)]
