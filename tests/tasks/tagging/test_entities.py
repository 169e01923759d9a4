"""Entities, their tags and their F1, against seqeval and by hand."""

import random
from collections import Counter

import numpy as np
import pytest
from seqeval.metrics import f1_score

from support.sentences import TYPES, by_seqeval, random_sentences
from textsiege.core.examples import Example
from textsiege.core.lexicon import Lexicon
from textsiege.reports.predictions import score_figures
from textsiege.tasks.tagging.entities import (
    Entity,
    Tagged,
    as_answer,
    as_tags,
    bracketed,
    from_tags,
    tagged_by,
)
from textsiege.tasks.tagging.task import Tagging

TASK = Tagging(classes=TYPES)


def written(entities, words, scheme):
    tags = ["O"] * words
    for [(start, stop)], type in entities:
        prefixes = ["B", *"I" * (stop - start - 1)]
        if scheme == "IOB1" and not (start and tags[start - 1].endswith(type)):
            prefixes[0] = "I"
        if scheme in ("BIOES", "BILOU"):
            last, single = "ES" if scheme == "BIOES" else "LU"
            prefixes[-1] = last if prefixes[1:] else single
        tags[start:stop] = [f"{prefix}-{type}" for prefix in prefixes]
    return tags


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES", "BILOU"])
def test_every_scheme_round_trips(scheme):
    for words, entities in random_sentences(200):
        assert from_tags(written(entities, words, scheme)) == entities
        assert as_tags(entities, words) == written(entities, words, "IOB2")


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
def test_any_tags_give_seqeval_s_entities_and_f1(prefixes):
    rng = random.Random(0)
    tags = ["O", *(f"{prefix}-{type}" for prefix in prefixes for type in TYPES)]
    gold = [rng.choices(tags, k=8) for _ in range(300)]
    found = [[rng.choice(tags) if rng.random() < 0.2 else tag for tag in row] for row in gold]
    assert all(as_answer(from_tags(row)) == by_seqeval(row) for row in gold)
    answers = zip(map(by_seqeval, found), map(by_seqeval, gold), strict=True)
    assert TASK.metrics.score(answers) == pytest.approx(100 * f1_score(gold, found))


def test_f1_s_interval_is_that_of_a_bootstrap_over_sentences():
    rng = np.random.default_rng(0)
    labels = [as_answer(entities) for _, entities in random_sentences(600)]
    answers = [label if rng.random() < 0.7 else label[:1] for label in labels]
    figures = score_figures("f1", list(zip(answers, labels, strict=True)), TASK)
    found, gold = (np.array(list(map(len, side))) for side in (answers, labels))
    draws = rng.integers(600, size=(2_000, 600))
    scores = 200 * found[draws].sum(axis=1) / (found + gold)[draws].sum(axis=1)
    expected = np.quantile(scores, [0.025, 0.975])
    assert [figures["f1_low"], figures["f1_high"]] == pytest.approx(expected, abs=0.3)


def test_unseen_f1_keeps_the_entities_with_a_rare_word():
    task = Tagging(lexicon=Lexicon(training_counts=Counter({"ada": 5, "r0d0": 4, "met": 9})))
    gold = as_answer(from_tags(["B-PER", "O", "B-PER", "O", "B-LOC"]))
    found = Tagged(frozenset(from_tags(["B-PER", "O", "B-PER", "O", "B-PER"])), np.zeros(5))
    shares = task.metrics.shares(
        Counter(task.metrics.text_counts(Example("", "Ada met R2D2 met Oslo", gold), found))
    )
    assert (shares["unseen_f1"], shares["never_seen_f1"]) == ((2, 4), (0, 2))


def test_a_lead_is_over_a_tag_that_changes_the_entities():
    scores = np.array([[0, 5, 4.9], [1, 2, 5], [3, 0, 1]])
    tagged = tagged_by(scores, ["O", "B-PER", "I-PER"])
    assert (tagged.entities, tagged.leads.tolist()) == ({Entity(((0, 2),), "PER")}, [5, 3, 2])


def test_brackets_show_nesting_and_gaps():
    entities = [Entity.at([0, 1], "A"), Entity.at([0, 3], "B")]
    assert bracketed("muscle pain and fatigue", entities) == "[A [B muscle] pain] and [+B fatigue]"
