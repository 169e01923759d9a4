"""Mentions, their golds and their knowledge base, in each form that users have them in."""

import random

import numpy as np
import pytest

from support.errors import refused
from support.loading import load_config
from textsiege.attackers.base import Target
from textsiege.bench.config.loading import config_from_tables
from textsiege.core.errors import UsageError
from textsiege.tasks.linking.candidates import CandidateGenerator
from textsiege.tasks.linking.knowledge import Ranked
from textsiege.tasks.linking.rankers import TrainedRanker
from textsiege.tasks.linking.task import Linking

ENTRIES = {"A": ["elm tree", "elms"], "B": ["oak tree", "t(9;22) oak"], "C": ["yew tree"]}
KNOWLEDGE = "id,names\nA,elm tree|elms\nB,oak tree|t(9;22) oak\nC,yew tree\n"
TASK = Linking(candidates="")


def load(folder, mentions="mention,gold\nelm trees,A\n", knowledge=KNOWLEDGE, warn=print, **keys):
    name = "test.jsonl" if mentions.startswith("{") else "test.csv"
    (folder / name).write_text(mentions)
    (folder / "known.csv").write_text(knowledge)
    tables = {
        "task": {"kind": "linking", "candidates": "known.csv"},
        "data": {"test": name, **keys},
        "defenders": [{"kind": "trigram"}],
        "attacks": [{"kind": "null"}],
    }
    return load_config(config_from_tables(tables, folder), warn, needs_labels=False)


@pytest.mark.parametrize(
    "knowledge",
    [
        KNOWLEDGE,
        "A\telm tree\nA\telms\nB\toak tree\nB\tt(9;22) oak\nC\tyew tree\n",
        "A,elm tree|elms\nB,oak tree|t(9;22) oak\nC,yew tree\n",
        "id,name,alt_names\nA,elm tree,elms; elm tree\nB,oak tree,t(9;22) oak\nC,yew tree,\n",
        "ID,Synonyms\nA,elm tree;elms\nB,oak tree;t(9;22) oak\nC,yew tree\n",
    ],
)
def test_each_form_of_a_knowledge_base_gives_the_same_entries(knowledge, tmp_path):
    assert load(tmp_path, knowledge=knowledge).task.knowledge.entries == ENTRIES


def test_a_semicolon_stays_in_a_single_name_and_beside_bars(tmp_path):
    for knowledge in ("id,name\nA,elm; old\n", "id,names\nA,elm; old\nB,oak|oaks\n"):
        assert load(tmp_path, knowledge=knowledge).task.knowledge.entries["A"] == ["elm; old"]


def test_a_column_that_is_not_read_is_named(tmp_path):
    warnings = []
    load(tmp_path, knowledge="id,name,latin\nA,elm tree,ulmus\n", warn=warnings.append)
    assert "not read: latin" in warnings[0]


@pytest.mark.parametrize("row", ["A,elm tree,ulmus\n", "1,elm tree,ulmus\n"])
def test_three_columns_need_a_header_and_no_key_of_the_data(row, tmp_path):
    with pytest.raises(UsageError, match="header") as refusal:
        load(tmp_path, knowledge=row + "B,oak tree,quercus\n")
    assert "data.columns" not in str(refusal.value)


@pytest.mark.parametrize(
    "mentions",
    [
        "mention,gold\nelm trees,A\nsome bush,\n,B\n",
        '{"mention": "elm trees", "gold": "A"}\n{"mention": "bush"}\n{"mention": "x", "gold": []}',
    ],
)
def test_a_row_with_no_gold_or_mention_is_left_out_and_counted(mentions, tmp_path):
    dataset = load(tmp_path, mentions)
    assert [(each.text, each.label) for each in dataset.test] == [("elm trees", "A")]
    assert "2 test rows lacked a text or a gold" in dataset.caveats[0]


@pytest.mark.parametrize("gold", ['"A|B"', '"B | A"', '["B", "A"]', '"A|Z|B"'])
def test_either_gold_is_right(gold, tmp_path):
    dataset = load(tmp_path, f'{{"mention": "elms and oaks", "gold": {gold}}}')
    [example] = dataset.test
    assert [dataset.task.answers.is_right(answer, example.label) for answer in "ABC"] == [
        True,
        True,
        False,
    ]
    assert not any("in no entry" in caveat for caveat in dataset.caveats)


def test_a_mention_that_has_swallowed_rows_is_refused(tmp_path):
    with refused("swallowed-rows", "row 2"):
        load(tmp_path, 'mention,gold\n"elm trees,A\noaks of 12",B\nelms,A\n')


def test_an_id_may_hold_a_bar(tmp_path):
    dataset = load(tmp_path, "mention,gold\nelm trees,A|1\n", "id,name\nA|1,elm\nA,ash\nC,yew\n")
    assert [
        dataset.task.answers.is_right(each, dataset.test[0].label) for each in ("A|1", "A")
    ] == [1, 0]


def test_a_margin_is_positive_just_where_the_answer_is_wrong():
    rng = random.Random(0)
    for _ in range(200):
        listed = tuple(rng.sample("ABCDE", rng.randint(0, 4)))
        scores = Ranked(listed, np.array([rng.random() for _ in listed]))
        golds = sorted(rng.sample("ABCDE", rng.randint(1, 3)))
        is_wrong = TASK.answers.decide(scores) not in golds
        assert (TASK.answers.margins([scores], " | ".join(golds))[0] > 0) == is_wrong


def test_macro_f1_credits_the_gold_that_was_given():
    answers = [("B", "A | B"), ("A", "A"), ("C", "A | B")]  # A is found once of twice, and B once
    assert TASK.metrics.overall_figures(answers)["macro_f1"] == pytest.approx(100 * (2 / 3 + 1) / 2)


def test_an_edit_may_give_the_name_of_either_gold_but_no_other(tmp_path):
    knowledge = "id,name\nA,birch\nB,larch\nC,parch\n"
    dataset = load(tmp_path, "mention,gold\nbarch,A|B\n", knowledge)
    constraint = dataset.task.attacks.constraint(
        Target.of(dataset.test[0], 0, 0, dataset.task), "mention"
    )
    assert [bool(constraint.violation(name)) for name in ("birch", "larch", "parch")] == [0, 0, 1]


def test_training_takes_either_listed_gold_and_neither_as_a_negative(tmp_path):
    dataset = load(tmp_path, "mention,gold\nelm and oak tree,A|B|Z\n")
    [(_, text, label, _)] = dataset.task.data.for_training(dataset.test)
    ranker = TrainedRanker.__new__(TrainedRanker)  # the draw needs no network
    generator = CandidateGenerator.for_data(dataset.task.knowledge, [text], [label])
    vars(ranker).update(generator=generator, settings={"negatives": 1})
    random.seed(0)
    answers = [each.answer for _, each in ranker.training_pairs([text] * 30, [label] * 30)]
    assert (set(answers[::2]), set(answers[1::2])) == ({"A", "B"}, {"C"})
    assert generator.uses[text, "A"] == generator.uses[text, "B"] == 1
