"""DNE, ASCC and SAFER."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch.testing import assert_close

from support.reviews import SYNONYMS
from support.steps import TEXTS, deltas, new_classifier, new_step, prepared
from textsiege.defenders.methods import dne
from textsiege.defenders.methods.ascc import ASCC, divergence
from textsiege.defenders.methods.dne import DNE, Mixed
from textsiege.defenders.methods.smoothing import SAFER
from textsiege.defenders.methods.synonyms import Synonyms, mixture_delta
from textsiege.victims.randomised import SmoothedVictim
from textsiege.victims.seeding import seed_all
from textsiege.victims.transformer.tokens import whole_words


@pytest.fixture
def classifier(backbone):
    return prepared(DNE(max_synonyms=8), new_classifier(backbone))[0]


def test_a_hull_has_the_word_its_one_piece_synonyms_and_theirs(classifier):
    rows, hull = whole_words(classifier.tokenizer), classifier.synonyms.hull(2)
    corners, hops = hull.of(torch.tensor([rows["good"], rows["cast"]]))
    assert corners[0].tolist() == [rows[each] for each in ("good", "great", "clever", "charming")]
    assert hops.tolist() == [[0, 1, 1, 2], [0, -1, -1, -1]]
    weights = torch.tensor([[0.1, 0.2, 0.3, 0.4], [1, 0, 0, 0]]).double()
    mixed = classifier.table[corners[:, 0]] + mixture_delta(weights, corners, classifier.table)
    assert_close(mixed, (weights.unsqueeze(-1) * classifier.table[corners]).sum(dim=1))


def test_dirichlet_weights_are_convex_with_the_concentrations_as_their_means():
    shapes = DNE(concentration=0.1, second_hop=0.1)._concentrations(np.array([0, 1, 2, -1]))
    weights = dne._dirichlet(np.random.default_rng(0), np.tile(shapes, (20_000, 1)))
    assert weights.min() >= 0 == weights[:, -1].max()
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights.mean(axis=0) == pytest.approx(np.array([10, 10, 1, 0]) / 21, abs=0.01)


def test_dne_moves_only_words_with_synonyms_and_climbs_the_loss(classifier):
    step, rows = new_step(classifier), whole_words(classifier.tokenizer)
    seed_all(0)
    found = deltas(DNE(alpha=0.01), step)
    listed = torch.isin(step.batch.ids, torch.tensor([rows[word] for word in SYNONYMS]))
    assert len(found) == 4
    assert all(torch.equal(delta.abs().amax(dim=-1) > 0, listed) for delta in found)
    losses = [step.loss(delta).item() for delta in found]
    assert losses == sorted(set(losses))


def test_dne_predicts_the_mean_of_plain_passes_on_mixed_embeddings(classifier):
    method, step = DNE(draws=3), new_step(classifier, TEXTS[:1], [1])
    moves = step.zero_delta().repeat(3, 1, 1)
    for place, token in enumerate(step.batch.ids[0].tolist()):
        if classifier.synonyms.hull(2).hops[token, 1] >= 0:
            mixtures = method._mixtures(classifier, [Mixed(7, token, 1, 3)])
            moves[:, place] = mixtures - classifier.table[token]
    expected = torch.cat([step.logits(each[None]) for each in moves]).softmax(dim=1).mean(dim=0)
    victim = SmoothedVictim(method, classifier)
    assert moves.abs().max() > 0
    assert np.exp(victim.drawn([(TEXTS[0], 7, True)])[0]) == pytest.approx(expected.tolist())
    assert victim.passes == 3


def test_dne_s_draws_follow_the_seed_and_not_the_batch(classifier):
    victim = SmoothedVictim(DNE(), classifier.float())
    together = victim.drawn([(TEXTS[1], 1, True), (TEXTS[0], 1, True), (TEXTS[0], 2, True)])
    assert np.array_equal(together[1], victim.drawn([(TEXTS[0], 1, True)])[0])
    assert not np.array_equal(together[1], together[2])
    unlisted = softmax(classifier.logits(["the cast"]), axis=1)
    assert np.exp(victim.logits(["the cast"])) == pytest.approx(unlisted)


def test_ascc_s_search_raises_the_divergence_and_touches_no_parameter(classifier):
    step = new_step(classifier)
    corners, hops = classifier.synonyms.hull(1).of(step.batch.ids)
    clean, apart = step.logits().detach(), []
    for steps in (0, 20):
        torch.manual_seed(0)
        weights = ASCC(steps=steps, sparsity=0).worst_weights(step, corners, hops < 0, clean)
        assert_close(weights.sum(dim=-1), torch.ones_like(weights[..., 0]))
        assert weights[hops < 0].max() == 0
        apart.append(
            divergence(clean, step.logits(mixture_delta(weights, corners, classifier.table)))
        )
    assert apart[1].sum() > apart[0].sum() > 0
    assert all(each.grad is None for each in classifier.parameters())


def test_ascc_s_sparsity_picks_one_corner(classifier):
    step = new_step(classifier)
    corners, hops = classifier.synonyms.hull(1).of(step.batch.ids)
    torch.manual_seed(0)
    weights = ASCC(steps=20).worst_weights(step, corners, hops < 0, step.logits().detach())
    assert weights.amax(dim=-1).min() > 0.9


def test_safer_s_set_grows_along_links_in_both_directions():
    synonyms = Synonyms(SYNONYMS, None)
    assert synonyms.nearest("charming", 3) == ["charming", "great", "good"]
    assert synonyms.nearest("tiresome", 100) == ["tiresome", "boring", "dull"]


@pytest.mark.parametrize(("rate", "counts"), [(1, [1_000] * 3), (0.5, [2_000, 500, 500])])
def test_safer_draws_uniformly_and_keeps_case_and_punctuation(rate, counts):
    copies = SAFER(swap_rate=rate).copies(
        '"Dull," he said: dull!', 3_000, 0, Synonyms(SYNONYMS, None)
    )
    first, he, said, last = (Counter(words) for words in zip(*map(str.split, copies), strict=True))
    assert set(first) == {'"Dull,"', '"Boring,"', '"Tiresome,"'}
    assert set(last) == {"dull!", "boring!", "tiresome!"}
    assert (set(he), set(said)) == ({"he"}, {"said:"})
    assert [last[word] for word in ("dull!", "boring!", "tiresome!")] == pytest.approx(
        counts, rel=0.1
    )
