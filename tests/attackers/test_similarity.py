"""The recorded similarity, on texts whose cosines are known."""

from dataclasses import replace as replace_fields

import pytest
from msgspec.structs import replace

from support.plain_textattack import sentence_transformer
from support.rules import FRUIT, attack_all, breaks_after, settings_of, target, verdict
from textsiege.attackers import attack
from textsiege.attackers.attack import with_similarities
from textsiege.core.records import Record, Stage

COSINES = {("a", "b"): 0.6, ("a", "c"): 0.70710678}
FAILURE = Record("failed", 0, 7, 5)


def success(text):
    return replace(FAILURE, outcome="success", adversarial=text)


def encode(pairs):
    return [COSINES[pair] for pair in pairs]


@pytest.mark.parametrize(
    ("seconds", "order", "batches"), [(600, [1, 0, 2], [2]), (0, [0, 1, 2], [1, 1])]
)
def test_successes_share_a_batch_unless_they_end_far_apart(seconds, order, batches, monkeypatch):
    monkeypatch.setattr(attack, "SECONDS_APART", seconds)
    sizes = []
    ended = [(0, "a", success("b")), (1, "a", FAILURE), (2, "a", success("c"))]
    found = dict(with_similarities(ended, lambda texts: sizes.append(len(texts)) or encode(texts)))
    assert (list(found), list(filter(None, sizes))) == (order, batches)
    assert [found[index].similarity for index in range(3)] == [0.6, None, 0.7071]


def test_each_stage_of_a_suite_has_its_own():
    stages = tuple(Stage("", "", "", "success", adversarial=text) for text in ("b", None, "c"))
    [(_, found)] = with_similarities([(0, "a", replace(success("b"), stages=stages))], encode)
    assert [stage.similarity for stage in found.stages] == [0.6, None, 0.7071]


def test_a_text_that_breaks_the_encoder_costs_only_its_own_verdict():
    found = dict(with_similarities([(0, "a", success("?")), (1, "a", success("b"))], encode))
    assert found[0] == Record("error", None, 7, 5, error="KeyError: ('a', '?')")
    assert found[1].similarity == 0.6


def test_a_lack_of_memory_gives_no_verdict():
    def starved(texts):
        raise MemoryError

    with pytest.raises(MemoryError):
        list(with_similarities([(0, "a", success("b"))], starved))


def test_it_is_sentence_transformers_cosine_whatever_the_batch(real_resources):
    targets = [target(FRUIT + " and more" * seed, 0, seed) for seed in range(5)]

    def attacked(part):
        real_resources.forget()
        settings = settings_of("deepwordbug", "stock")
        return dict(attack_all(breaks_after(2), part, settings, real_resources))

    together = attacked(targets)
    for index, example in enumerate(targets):
        assert attacked([example])[0] == together[index]  # as after a kill
        texts = [example.text, together[index].adversarial]
        before, after = sentence_transformer("cpu").encode(texts)
        assert together[index].similarity == pytest.approx(before @ after, abs=1e-4)


def test_a_success_outlives_a_later_fault_of_the_machine():
    def ended():
        yield 0, "a", success("b")
        raise MemoryError

    found = with_similarities(ended(), encode)
    assert next(found)[1].similarity == 0.6
    with pytest.raises(MemoryError):
        next(found)


def test_with_no_limit_the_records_are_those_of_a_vain_one_and_little_is_encoded(resources):
    def run(limit):
        own = replace_fields(resources)
        text = f"{FRUIT} and all of the rest of it"
        found = verdict(
            breaks_after(3), text, settings_of("deepwordbug", min_similarity=limit), own
        )
        return found, len(own.cosines._known)

    (unlimited, few), (vain, many) = run(-1), run(-0.999)
    assert (unlimited, unlimited.outcome) == (vain, "success")
    assert 1 < few < many
