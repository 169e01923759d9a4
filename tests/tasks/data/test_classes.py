"""Finding the data's classes, and matching them to a model's outputs."""

import random

import datasets
import pandas as pd
import pytest

from support.errors import refused
from support.loading import (
    LONG,
    NUMBERS,
    configured,
    load,
    pairs_of,
    with_warnings,
    written,
)
from textsiege.tasks.data.classes import Classes

ROWS = [
    ('"Quoted", she said; then left | twice', 1),
    ("null", 0),
    ("naïve café scenes\u2028drag on and on", 0),
    ("007", 1),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])


def matched(ours, theirs, **settings):
    warnings = []
    classes = Classes(tuple(ours.split(",")), **settings)
    return classes.columns_of(theirs.split(","), "the model", warnings.append), warnings


@pytest.mark.parametrize(
    ("ours", "theirs", "columns"),
    [
        ("not spam,spam", "SPAM,Not_Spam", [1, 0]),
        ("ham,spam", "spam,not-spam", [1, 0]),
        ("entailment,neutral,contradiction", "conflict,neutral,entailment", [2, 1, 0]),
        ("neg,pos", "POSITIVE,NEGATIVE", [1, 0]),
        ("negative,neutral,positive", "POS,NEG,neutral", [1, 2, 0]),
        ("neg,pos", "negative,positive", None),
        ("A,A-,B", "A-,B,A", [2, 0, 1]),
        ("1,0", "0,1", [1, 0]),
        ("0,1", "1,2", None),
        ("-1,1", "1,-1", [1, 0]),
        ("1,2", "2 stars,1 star", None),
        ("LABEL_1,LABEL_2", "LABEL_0,LABEL_1", None),
        ("neg,pos", "LABEL_0,LABEL_1", None),
        ("neg,pos", "column 0,column 1", None),
        ("false,true", "negative,positive", None),
    ],
)
def test_what_is_matched_without_a_warning(ours, theirs, columns):
    assert matched(ours, theirs) == (columns, [])


@pytest.mark.parametrize(
    ("ours", "theirs", "columns", "pairs"),
    [
        ("bad,good", "negative,positive", None, "bad -> negative, good -> positive"),
        ("no,yes", "normal,odd", None, "no -> normal, yes -> odd"),
        ("ne,pos,x", "pos,negative,neutral", [1, 0, 2], "ne -> negative, x -> neutral"),
    ],
)
def test_names_that_go_by_position_draw_a_warning(ours, theirs, columns, pairs):
    found, [warning] = matched(ours, theirs)
    assert found == columns and pairs in warning
    with refused("unmatched-classes"):
        matched(ours, theirs, ordered=False)


def test_a_leftover_that_may_be_a_typo_draws_a_warning():
    columns, [warning] = matched("bad,god,good", "bad,good,mixed", ordered=False)
    assert columns == [0, 2, 1] and "god -> mixed" in warning


def test_numbers_are_refused_where_checkpoints_disagree_in_other_words():
    with refused("class-orders-differ"):
        matched("neg,pos", "positive,negative", numbers=("0", "1"), borrowed=True)
    assert matched("neg,pos", "bad,good", numbers=("0", "1"), borrowed=True) == (None, [])


@pytest.mark.parametrize("seed", range(30))
def test_any_order_and_spelling_with_one_other_name_is_undone(seed):
    rng = random.Random(seed)
    ours = rng.sample(["very bad", "bad", "so so", "good", "very good", "off topic"], 4)
    theirs = [
        rng.choice([str.upper, str.title])(name).replace(" ", rng.choice("_- ")) for name in ours
    ]
    theirs[rng.randrange(4)] = "unheard of"
    shuffled = rng.sample(theirs, 4)
    columns, _ = matched(",".join(ours), ",".join(shuffled))
    assert [shuffled[column] for column in columns or range(4)] == theirs


def labelled(tmp_path, name, labels):
    rows = "".join(f"{name} {LONG} {n},{label}\n" for n, label in enumerate(labels))
    return written(tmp_path, f"text,label\n{rows}", f"{name}.csv")


@pytest.mark.parametrize("listed", [None, ["a", "b", "c"]])
def test_a_test_label_that_training_lacks_is_refused(listed, tmp_path):
    files = {"train": labelled(tmp_path, "train", "abab"), "test": labelled(tmp_path, "test", "ac")}
    with refused("untrained-label" if listed else "unknown-label", '"c"'):
        load(None, trains=True, labels=listed, **files)


@pytest.mark.parametrize("train", [(1, 2), (False, True)])
def test_trained_classes_keep_their_natural_order_beside_a_checkpoint(train, tmp_path):
    path = labelled(tmp_path, "both", train[::-1] * 2)
    found = load(trains=True, train=path, test=path)
    assert [each.label for each in found.test] == [1, 0, 1, 0]
    assert found.classes.columns_of(["no", "yes"], "the model") is None


def test_a_misspelt_training_label_draws_a_warning(tmp_path):
    path = labelled(tmp_path, "both", ["no", "yes", "no", "yes", "yse"])
    assert (
        'row 6 is the only one with the label "yse"'
        in with_warnings(path, trains=True, train=path)[1]
    )


def test_listed_boolean_names_keep_their_order(tmp_path):
    found = load(test=labelled(tmp_path, "test", "01"), labels=["true", "false"])
    assert [each.label for each in found.test] == [0, 1]


@pytest.mark.parametrize("outputs", [["true", "fake"], ["yes", "no"]])
def test_booleans_are_not_matched_to_their_opposites(outputs, tmp_path):
    path = labelled(tmp_path, "test", [False, True])
    with refused("reversed-booleans"):
        load(outputs, test=path).classes.columns_of(outputs, "the model")
    found = load(outputs, test=path, labels=[True, False])
    assert found.classes.columns_of(outputs, "the model") is None
    assert [each.label for each in found.test] == [1, 0]


def test_numbers_that_may_count_from_one_draw_a_warning(tmp_path):
    found, warnings = with_warnings(labelled(tmp_path, "test", "12"), checkpoint=["a", "b", "c"])
    assert ([each.label for each in found.test], "count from 0" in warnings) == ([1, 2], True)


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
    with refused("unmatched-classes", "data.labels"):
        load(test=path, checkpoint=outputs).classes.columns_of(outputs, "the model")
    found = load(test=path, checkpoint=outputs, labels=["spam", "ham"])
    assert [example.label for example in found.test] == [1, 0]
    assert found.classes.columns_of(outputs, "the model") is None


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
        with refused("ambiguous-labels"):
            load(test=path, checkpoint=["1", "2", "3"])
    else:
        assert [each.label for each in load(test=path, checkpoint=["1", "2", "3"]).test] == indices


def test_checkpoints_that_disagree_on_the_order_need_named_labels(tmp_path):
    path = written(tmp_path, FRAME.to_csv())
    with refused("class-orders-differ"):
        load(test=path, checkpoint=["no", "yes"]).classes.columns_of(["yes", "no"], "the second")
    assert load(test=path, labels=["no", "yes"]).classes.columns_of(["yes", "no"], "it") == [1, 0]


def test_the_description_names_both_forms_of_a_label(tmp_path):
    dataset = configured({"test": written(tmp_path, NUMBERS), "labels": ["neg", "pos"]})
    assert "0 = 0 (neg), 1 = 1 (pos)" in dataset.task.data.describe(dataset)[0]
