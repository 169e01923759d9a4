"""Folders of classes, folders of splits, and the demo data."""

from collections import Counter

import datasets
import pytest

from support.loading import (
    CLEAN,
    EXPECTED,
    as_outputs,
    configured,
    lines,
    options_in,
    pairs_of,
    refusal,
    written,
)
from textsiege.tasks.data.demo import wordnet_topics


def by_class(folder, rows=CLEAN):
    for number, (text, label) in enumerate(rows):
        (folder / label).mkdir(parents=True, exist_ok=True)
        written(folder / label, f"{text}\n", f"{number}.txt")
    return folder


@pytest.mark.parametrize("key", ["test", "source"])
def test_a_folder_for_each_class(key, tmp_path):
    by_class(tmp_path)
    for clutter in ("up/.DS_Store", "up/LICENSE.txt", "urls.txt", "README"):
        written(tmp_path, "these words are no example at all", clutter)
    warnings = []
    assert sorted(as_outputs(configured({key: tmp_path}, warn=warnings.append))) == sorted(EXPECTED)
    assert "(up/LICENSE.txt, urls.txt)" in warnings[0]


def test_a_folder_gives_the_keys_of_its_table(tmp_path):
    folder = by_class(tmp_path / "classes")
    table = written(tmp_path, "text,label\n" + lines("{text},{label}"))
    first, second = (configured({"train": path, "test": path}) for path in (folder, table))
    assert (first.keys, first.classes) == (second.keys, second.classes)


def test_splits_of_classes_with_unlabelled_texts(tmp_path):
    by_class(tmp_path / "train", [*CLEAN[:6], ("nobody has rated this one yet", "unsup")])
    by_class(tmp_path / "test", CLEAN[6:])
    data = {"source": tmp_path, "train": "train"}
    message = refusal(data)
    assert "train/unsup/6.txt" in str(message)
    dataset = configured(data, options_in(message))
    assert sorted(pairs_of(dataset.train + dataset.validation)) == sorted(EXPECTED[:6])
    assert sorted(as_outputs(configured({"test": tmp_path}))) == sorted(EXPECTED[6:])


@pytest.mark.parametrize("form", ["csv", "txt", "saved", "saved-split"])
def test_a_folder_of_splits_as_the_test_data(form, tmp_path):
    split = datasets.Dataset.from_list([{"text": text, "label": label} for text, label in CLEAN])
    if form == "csv":
        split.to_csv(tmp_path / "test.csv")
        written(tmp_path, "about these files", "test.txt")
    elif form == "txt":
        written(tmp_path, lines("__label__{label} {text}"), "test.txt")
    else:
        (datasets.DatasetDict(test=split) if form == "saved" else split).save_to_disk(tmp_path)
    assert as_outputs(configured({"test": tmp_path})) == EXPECTED


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["train/1.txt", "test/1.txt"], "no-data-file"),
        (["train/up/1.txt", "dev/up/1.txt"], "missing-split"),
        (["up/1.txt", "down/old/1.txt"], "not-a-text-file"),
        (["up/1.txt", "down/all.csv"], "not-a-text-file"),
        (["up/all.txt", "down/all.txt"], "one-file-per-class"),
    ],
)
def test_a_folder_that_could_be_misread_is_refused(files, cause, tmp_path):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        written(tmp_path, lines("{text}") if "all" in name else CLEAN[0][0], name)
    assert refusal({"test": tmp_path}).code == cause


def test_one_split_is_not_taken_for_both(tmp_path):
    assert refusal({"source": by_class(tmp_path), "train": "train"}).code == "missing-split"


def test_the_embedded_splits_share_no_definition():
    rows = [r for s in ("train", "validation", "test") for r in wordnet_topics(s)]
    assert len({row["text"] for row in rows}) == len(rows)
    assert all(8 <= len(row["text"].split()) <= 30 for row in rows)
    sizes = Counter(row["label"] for row in rows)
    assert sorted(sizes, key=sizes.get) == ["food", "animal", "plant", "artifact"]
