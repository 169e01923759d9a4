"""Matching the data's classes to a model's outputs."""

import random
from types import SimpleNamespace

import pytest

from support.loading import written
from support.remedies import configured, lines
from textsiege.bench.data.classes import Classes
from textsiege.bench.pipeline.summary import reading_lines
from textsiege.core.errors import UsageError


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
    with pytest.raises(UsageError, match="are not the classes"):
        matched(ours, theirs, ordered=False)


def test_a_leftover_that_may_be_a_typo_draws_a_warning():
    columns, [warning] = matched("bad,god,good", "bad,good,mixed", ordered=False)
    assert columns == [0, 2, 1] and "god -> mixed" in warning


def test_numbers_are_refused_where_checkpoints_disagree_in_other_words():
    with pytest.raises(UsageError, match="differently"):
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


def test_the_summary_names_both_sides(tmp_path):
    path = written(tmp_path, "text,label\n" + lines("{text},{number}"))
    outputs = ["POSITIVE", "NEGATIVE"]
    dataset = configured({"test": path, "labels": ["neg", "pos"]}, outputs=outputs)
    checkpoint = SimpleNamespace(classes=outputs, columns=dataset.classes.columns_of(outputs, "it"))
    inputs = SimpleNamespace(
        dataset=dataset, checkpoints={"it": checkpoint}, functions={}, deployed={}
    )
    assert reading_lines(inputs)[1] == (
        "Labels for it: 0 (neg) -> NEGATIVE (output 1), 1 (pos) -> POSITIVE (output 0)."
    )
