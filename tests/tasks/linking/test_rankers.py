"""The linkers' rankers, against their invariants and hand calculations."""

import math
import random

import numpy as np
import pytest
import torch

from textsiege.defenders.base import LabelledTexts, Training
from textsiege.tasks.linking.knowledge import Knowledge, Ranked
from textsiege.tasks.linking.light_linker import aligned
from textsiege.tasks.linking.models import AcroBERT, CrossEncoder, Light
from textsiege.tasks.linking.rankers import bm25
from textsiege.tasks.linking.task import Linking

ENTRIES = {
    "D1": ["breast cancer", "cancer of the female breast"],
    "D2": ["cancer"],
    "D3": ["lung cancer", "pulmonary cancer"],
    "D4": ["lung fibrosis"],
}
VECTORS = {"D1": [1.0, 0.0], "D3": [0.5, 0.5]}
TASK = Linking(
    classes=("wrong", "right"), candidates="", knowledge=Knowledge("", False, ENTRIES, VECTORS)
)
EXAMPLES = LabelledTexts(
    [
        ("cancers", "many died of it\nlung cancers"),
        ("advanced cancer of the left lung", "smokers had it"),
        ("lung cancers", "a much longer sentence with more words in it\ncancers"),
    ],
    ["D2", "D3", "D3"],
)


@pytest.mark.parametrize(
    "defender", [Light(), Light(prior=True, context=True, coherence=True), CrossEncoder()]
)
def test_a_candidate_scores_the_same_alone_and_in_any_order(defender, pretrained):
    linker = defender.untrained(Training(str(pretrained)), TASK, EXAMPLES).eval()
    lists = zip(EXAMPLES.texts, linker.generator.candidates(EXAMPLES.texts), strict=True)
    pairs = [(text, each) for text, own in lists for each in own]
    random.Random(0).shuffle(pairs)
    alone = [linker.scores([pair])[0] for pair in pairs]
    assert linker.scores(pairs) == pytest.approx(alone, abs=1e-5)
    assert len(set(alone)) == len(pairs) > 8


def test_attention_is_over_real_words_alone():
    other = torch.tensor([[[1.0, 0], [0, 1], [9, 9]]]), torch.tensor([[True, True, False]])
    mixed = aligned((torch.tensor([[[math.log(3), 0]]]), None), other)
    assert mixed.flatten().tolist() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("defender", "margin", "negatives"), [(Light(), 0.1, 1), (AcroBERT(), 0.2, 2)]
)
def test_equal_scores_cost_the_margin_and_no_negative_is_the_gold(
    defender, margin, negatives, pretrained
):
    linker = defender.untrained(Training(str(pretrained)), TASK, EXAMPLES)
    pairs = linker.training_pairs(EXAMPLES.texts * 20, ["D3"] * 60)
    assert [each.answer == "D3" for _, each in pairs] == [True, *[False] * negatives] * 60
    loss = linker.loss(torch.ones(len(pairs), 1), torch.zeros(60), None)
    assert loss.item() == pytest.approx(margin)


def test_bm25_by_hand():
    rarity = math.log(1 + 1.5 / 1.5)
    expected = rarity * 2.2 / (1 + 1.2 * (0.25 + 0.75 * 2 / 1.5))
    assert bm25("The NET, the net.", ["neural net", "news"]) == pytest.approx([expected, 0])


def test_a_tie_goes_to_the_first_in_sorted_order_and_an_unlisted_gold_loses():
    for candidates in (("b", "a"), ("a", "b")):
        assert TASK.answers.decide(Ranked(candidates, np.zeros(2))) == "a"
    assert 0 < TASK.answers.margins([Ranked(("a",), np.zeros(1))], "z")[0] < math.inf


def test_macro_f1_is_over_the_answers_that_occur_as_gold():
    figures = TASK.metrics.overall_figures([("a", "a"), ("z", "a"), ("b", "b")])
    assert figures["macro_f1"] == pytest.approx(100 * (2 / 3 + 1) / 2)


def test_a_mention_with_no_candidate_takes_its_negatives_from_all_other_entries(pretrained):
    linker = Light().untrained(Training(str(pretrained)), TASK, EXAMPLES)
    pairs = linker.training_pairs([("xyz", "")] * 60, ["D3"] * 60)
    assert {each.answer for _, each in pairs[1::2]} == {"D1", "D2", "D4"}
