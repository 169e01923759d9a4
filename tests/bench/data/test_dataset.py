import gzip
from collections import Counter

import datasets
import pandas as pd
import pytest

from support.loading import LONG, load, pairs_of, written
from textsiege.bench.data.wordnet_topics import wordnet_topics
from textsiege.core.errors import UsageError

ROWS = [
    ('"Quoted", she said; then left | twice', 1),
    ("null", 0),
    ("naïve café scenes\u2028drag on and on", 0),
    ("007", 1),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


FILES = {
    "plain.csv": FRAME.to_csv(index=False).encode(),
    "indexed.csv": FRAME.to_csv().encode(),
    "excel.CSV": FRAME.rename(columns=str.title)
    .to_csv(index=False, sep=";", lineterminator="\r\n")
    .encode("utf-8-sig")
    + b";\r\n\r\n",
    "floats.csv": FRAME.astype({"label": float}).to_csv(index=False).encode(),
    "quoted.tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "glue.tsv": "".join(f"{a}\t{b}\n" for a, b in [("sentence", "label"), *ROWS]).encode(),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True, force_ascii=False).encode(),
    "array.json": FRAME.to_json(orient="records").encode(),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_examples(name, zipped, tmp_path):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(FILES[name]) if zipped else FILES[name])
    assert pairs_of(load(test=path).test) == ROWS


def test_an_open_quote_in_a_tsv_does_not_swallow_rows(tmp_path):
    path = written(tmp_path, f'text\tlabel\n" {LONG}\t0\n{LONG} "\t1\n', "data.tsv")
    assert pairs_of(load(test=path).test) == [(f'" {LONG}', 0), (f'{LONG} "', 1)]


@pytest.mark.parametrize("stored", ["to_disk", "parquet_shards", "hub"])
def test_declared_class_names_are_kept(stored, tmp_path, monkeypatch):
    split = datasets.Dataset.from_pandas(FRAME)
    split = split.cast_column("label", datasets.ClassLabel(names=["yes", "no"]))
    if stored == "to_disk":
        datasets.DatasetDict(test=split).save_to_disk(tmp_path)
    for index in range(2 * (stored == "parquet_shards")):
        shard = split.shard(2, index, contiguous=True)
        shard.to_parquet(tmp_path / f"test-0000{index}-of-00002.parquet")
    monkeypatch.setattr(datasets, "load_dataset", lambda name, subset: {"test": split})
    found = load(source="some/name" if stored == "hub" else tmp_path)
    assert (pairs_of(found.test), found.classes.names) == (ROWS, ("yes", "no"))
    assert found.classes.columns_of(["NO", "YES"], "the model") == [1, 0]


def test_named_labels_follow_the_checkpoint_and_not_the_alphabet(tmp_path):
    path = written(tmp_path, f"text,label\n{LONG},Negative\n{LONG} six,positive\n")
    found = load(test=path, checkpoint=["POSITIVE", "NEGATIVE"])
    assert [example.label for example in found.test] == [1, 0]


def test_labels_that_a_checkpoint_does_not_name_need_an_order(tmp_path):
    path, outputs = written(tmp_path, f"text,label\n{LONG},ham\n{LONG} six,spam\n"), ["L0", "L1"]
    with pytest.raises(UsageError, match=r"data\.labels"):
        load(test=path, checkpoint=outputs).classes.columns_of(outputs, "the model")
    found = load(test=path, checkpoint=outputs, labels=["spam", "ham"])
    assert [example.label for example in found.test] == [1, 0]
    assert found.classes.columns_of(outputs, "the model") is None


def test_pairs_are_found_and_the_second_text_is_attacked(tmp_path):
    path = written(tmp_path, f"premise,hypothesis,label\nshort,{LONG},1\n{LONG},short,0\n")
    assert pairs_of(load(test=path).sample) == [(("short", LONG), 1)]
    assert pairs_of(load(test=path, attack_field="text").sample) == [((LONG, "short"), 0)]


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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("text,label\n", "no rows"),
        (f"text,label\n{LONG},-1\n", "row 2 .* hidden"),
        (f"text,label\n{LONG},2\n", 'row 2 has the label "2"'),
        (f"text,label\n{LONG}, six,1\n", "row 2 has 3 fields"),
        (f'text,label\n"{LONG},1\n', "quotation marks"),
        (f"title,body,label\n{LONG},{LONG},1\n", "data.text=COLUMN"),
        (f"text,score\n{LONG},1\n", "data.label=COLUMN"),
        ("text,label\ntoo short,1\n", "5 or more words"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        load(test=written(tmp_path, content))


def test_the_embedded_splits_share_no_definition():
    rows = [
        r for s in ("train", "validation", "test") for r in dict(wordnet_topics(s).rows).values()
    ]
    assert len({row["text"] for row in rows}) == len(rows)
    assert all(8 <= len(row["text"].split()) <= 30 for row in rows)
    sizes = Counter(row["label"] for row in rows)
    assert sorted(sizes, key=sizes.get) == ["food", "animal", "plant", "artifact"]


def declaring(names, tmp_path):
    split = datasets.Dataset.from_pandas(FRAME)
    split.cast_column("label", datasets.ClassLabel(names=names)).to_parquet(tmp_path / "a.parquet")
    return tmp_path / "a.parquet"


def test_class_names_that_are_digits_are_not_taken_for_indices(tmp_path):
    assert pairs_of(load(test=declaring(["1", "2"], tmp_path)).test) == ROWS


def test_listed_labels_reorder_declared_classes(tmp_path):
    found = load(test=declaring(["neg", "pos"], tmp_path), labels=["pos", "neg"])
    assert pairs_of(found.test) == [(text, 1 - label) for text, label in ROWS]


@pytest.mark.parametrize(
    ("labels", "indices"), [("012", [0, 1, 2]), ("123", [0, 1, 2]), ("12", None)]
)
def test_numbers_are_a_checkpoints_names_or_its_indices_and_never_both(labels, indices, tmp_path):
    path = written(tmp_path, "text,label\n" + "".join(f"{LONG},{label}\n" for label in labels))
    if indices is None:
        with pytest.raises(UsageError, match="could be the names"):
            load(test=path, checkpoint=["1", "2", "3"])
    else:
        assert [each.label for each in load(test=path, checkpoint=["1", "2", "3"]).test] == indices


def test_checkpoints_that_disagree_on_the_order_need_named_labels(tmp_path):
    path = written(tmp_path, FRAME.to_csv())
    with pytest.raises(UsageError, match="differently"):
        load(test=path, checkpoint=["no", "yes"]).classes.columns_of(["yes", "no"], "the second")
    assert load(test=path, labels=["no", "yes"]).classes.columns_of(["yes", "no"], "it") == [1, 0]
