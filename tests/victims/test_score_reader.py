"""A threshold applies to the probability that the victim means, in whatever form it gives it."""

import math
import random

import numpy as np
import pytest
from scipy.special import expit, softmax

from textsiege.victims.scores import AmbiguousAnswer, ContractError, ScoreReader, plain_answers
from textsiege.victims.server.connection import Redactor
from textsiege.victims.settings import BlackBox

CHANCES = [random.Random(seed).uniform(0.01, 0.99) for seed in range(40)]
DETECTOR = ScoreReader([["ham"], ["spam"]], positive=1)


def logit(chance):
    return math.log(chance / (1 - chance))


def read(form, reader=DETECTOR, **settings):
    answers = plain_answers(list(map(form, CHANCES)), len(CHANCES))
    fitted = reader.fitted(answers, BlackBox(**settings))
    return softmax(list(map(fitted.logits, answers)), axis=1)[:, 1]


CLEAR = {
    "one probability": lambda p: p,
    "probabilities": lambda p: [1 - p, p],
    "percentages": lambda p: [100 - 100 * p, 100 * p],
    "votes": lambda p: [20 - 20 * p, 20 * p],
    "named shares": lambda p: {"ham": 1_000 - 1_000 * p, "spam": 1_000 * p},
    "the likelier label": lambda p: {
        "label": "spam" if p > 0.5 else "SAFE",
        "score": max(p, 1 - p),
    },
    "logits": lambda p: [0.0, logit(p)],
    "log-probabilities": lambda p: np.log([1 - p, p]),
    "named percentages": lambda p: {"SPAM": 100 * p, "ok": 100 - 100 * p},
    "named logits": lambda p: {"spam": logit(p) + 0.3, "ham": 0.3},
    "named sigmoids": lambda p: {"spam": p, "insult": 0.9, "threat": 0.4},
    "sigmoids that nearly sum to 1": lambda p: (
        [1.05 * (1 - p) * (p > 0.05), p] if p > 0.05 else [1 - p, p]
    ),
}
AMBIGUOUS = {
    "sigmoids": (lambda p: [0.3, p], "independent"),
    "named margins": (lambda p: {"spam": logit(p), "insult": -3, "threat": -2}, "independent"),
    "one percentage": (lambda p: 100 * p, "percentages"),
    "one logit": (logit, "logits"),
    "independent percentages": (lambda p: [30.0, 100 * p], "percentages"),
    "named independent percentages": (lambda p: {"spam": 100 * p, "insult": 5}, "percentages"),
}


@pytest.mark.parametrize("form", CLEAR)
def test_a_clear_form_needs_no_key(form):
    assert read(CLEAR[form]) == pytest.approx(CHANCES)


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_form_asks_for_scores(name):
    form, kind = AMBIGUOUS[name]
    with pytest.raises(AmbiguousAnswer, match="the key `scores`"):
        read(form)
    assert read(form, scores=kind) == pytest.approx(CHANCES)


def test_a_logit_for_each_label_gets_its_own_sigmoid():
    reader = ScoreReader([["ham"], ["spam"]], 1, ["insult", "spam", "threat"], [-2, 1])
    assert read(lambda p: [4.0, logit(p), -1.0], reader, scores="independent") == pytest.approx(
        CHANCES
    )
    expected = [expit(logit(p) - np.logaddexp(4, -1)) for p in CHANCES]
    assert read(lambda p: [4.0, logit(p), -1.0], reader) == pytest.approx(expected)


def test_without_a_threshold_no_key_is_needed():
    found = read(lambda p: [0.3, p], ScoreReader([["bad"], ["good"]]))
    assert [each > 0.5 for each in found] == [each > 0.3 for each in CHANCES]


def test_a_later_score_outside_the_reading_is_an_error():
    reader = DETECTOR.fitted([0.2, 0.7], BlackBox())
    for answer in (-1.0, 40.0, math.nan, "error"):
        with pytest.raises(ContractError):
            reader.logits(answer)


@pytest.mark.parametrize(
    "form",
    [
        int,
        bool,
        float,
        lambda flag: ("ham", "spam")[flag],
        lambda flag: [1 - flag, flag],
        lambda flag: ("ok", "SPAM")[flag],
    ],
)
def test_all_or_nothing_is_only_a_label(form):
    answers = plain_answers([form(p > 0.5) for p in CHANCES], len(CHANCES))
    reader = DETECTOR.fitted(answers, BlackBox())
    assert not reader.gives_scores
    assert [np.argmax(reader.logits(each)) for each in answers] == [p > 0.5 for p in CHANCES]


def test_a_second_word_for_the_rest_must_be_listed():
    labels = ["spam", "ok", "ok", "promotion"]
    with pytest.raises(ContractError, match="negatives"):
        DETECTOR.fitted(labels, BlackBox()).logits("promotion")
    listed = DETECTOR.fitted(labels, BlackBox(negatives=["ok", "promotion"]))
    assert np.argmax(listed.logits("promotion")) == 0


@pytest.mark.parametrize("seed", range(20))
def test_no_eight_characters_of_a_key_survive_in_a_reply(seed):
    rng = random.Random(seed)
    key = "".join(rng.choices("abcDEF0123/+-", k=rng.randint(8, 60)))
    start = rng.randrange(len(key) - 7)
    piece = key[start : start + rng.randint(8, 60)]
    reply = {"reply": f"Spam. Your key {piece}.", piece: [0.5, key]}
    hidden = {"reply": "Spam. Your key [hidden].", "[hidden]": [0.5, "[hidden]"]}
    assert Redactor([key, "spam"], ["spam"])(reply) == hidden
