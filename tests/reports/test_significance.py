import numpy as np
import pytest
from scipy import stats

from textsiege.reports.gate.decision import judge
from textsiege.reports.significance import Paired, holm, mcnemar, rate, validity_adjusted_aua

ROWS = 5  # Clean%, three attacks and the worst case


def table(lost, gained, size):
    before, after = np.zeros((2, 1, size), bool)
    before[0, :lost], after[0, lost : lost + gained] = True, True
    return Paired(before, after)


def test_mcnemar_by_hand_and_by_scipy():
    assert mcnemar(30, 10) == pytest.approx(0.00222, abs=1e-5)
    assert (mcnemar(0, 0), mcnemar(0, 5)) == (1, 2 / 32)
    for lost, gained in np.random.default_rng(0).integers(1, 60, (20, 2)):
        assert mcnemar(lost, gained) == pytest.approx(stats.binomtest(lost, lost + gained).pvalue)


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_the_interval_is_the_paired_bootstrap_s():
    paired = table(30, 10, 400)
    peer = stats.bootstrap((100 * paired.changes,), np.mean, method="percentile", random_state=1)
    assert paired.points == -5
    assert paired.interval == pytest.approx(tuple(peer.confidence_interval), abs=0.3)


def test_with_no_changed_example_the_interval_is_the_exact_one_for_a_count_of_0():
    bound = 100 * stats.binomtest(0, 80).proportion_ci(method="exact").high
    assert table(0, 0, 80).interval == pytest.approx((-bound, bound))


@pytest.mark.parametrize("share", [0.005, 0.02, 0.04])
def test_the_interval_covers_a_rare_change(share):
    intervals = np.array([table(0, gained, 80).interval for gained in range(20)])
    covers = (intervals[:, 0] <= 100 * share) & (100 * share <= intervals[:, 1])
    assert stats.binom.pmf(range(20), 80, share) @ covers > 0.95


@pytest.mark.parametrize("size", [40, 150, 1_000])
def test_the_interval_leaves_out_zero_only_if_the_exact_test_does(size):
    for lost, gained in np.ndindex(12, 12):
        low, high = table(lost, gained, size).interval
        assert low <= 0 <= high or stats.binomtest(lost, lost + gained).pvalue <= 0.05


def test_on_shared_weights_the_seeds_are_paired_as_in_the_paired_t_test():
    before, after = [0.8, 0.6, 0.7], [0.82, 0.65, 0.73]
    sides = (np.tile(side, (50, 1)).T for side in (before, after))
    paired, peer = Paired(*sides, shares_weights=True), stats.ttest_rel(after, before)
    assert paired.p_value == pytest.approx(peer.pvalue)


@pytest.mark.parametrize("shares_weights", [False, True])
def test_copies_of_one_model_are_not_more_evidence(shares_weights):
    one = table(9, 2, 100)
    copies = (side.repeat(3, axis=0) for side in (one.before, one.after))
    three = Paired(*copies, shares_weights=shares_weights)
    assert (three.p_value, three.interval) == (one.p_value, one.interval)


def equally_good(rng, size, seeds, seed_spread):
    """Two draws of models from one population, on examples of varied difficulty."""
    ease = rng.normal(size=size)

    def rows(count):
        skill = ease + rng.normal(0, seed_spread, (count, 1)) + rng.normal(0, 0.4, (count, size))
        attacks = [
            (skill > -1) & (skill + rng.normal(0, 0.3, skill.shape) > n / 3) for n in range(3)
        ]
        return [skill > -1, *attacks, np.all(attacks, axis=0)]

    return list(map(Paired, rows(seeds[0]), rows(seeds[1])))


def alarms(size, seeds, seed_spread, trials):
    rng = np.random.default_rng(size)
    tables = (equally_good(rng, size, seeds, seed_spread) for _ in range(trials))
    return np.mean([any(v == "regression" for _, v in judge(each, 1)) for each in tables])


@pytest.mark.parametrize(
    ("size", "seeds", "seed_spread"),
    [(200, (1, 1), 0), (1_000, (1, 1), 0), (1_000, (3, 3), 0.15), (1_000, (1, 3), 0.15)],
)
def test_equally_good_models_raise_at_most_5_percent_alarms(size, seeds, seed_spread):
    assert 0 < alarms(size, seeds, seed_spread, 1_000) <= 0.05


def power(size, drop, churn, trials=400):
    """One row truly falls by `drop`. Besides, `churn` of the examples change, half each way."""
    shares = np.array([churn / 2 + drop, churn / 2, 100 - churn - drop]) / 100
    draws = np.random.default_rng(0).multinomial(size, shares, trials)
    others = [table(0, 0, 1)] * (ROWS - 1)
    found = (judge([table(lost, gained, size), *others], 1)[0] for lost, gained, _ in draws)
    return np.mean([verdict == "regression" for _, verdict in found])


SMALLEST_DROPS = [
    (200, 0, 5.5),
    (200, 5, 9.5),
    (200, 20, 14.5),
    (1_000, 0, 1.5),
    (1_000, 5, 3.5),
    (1_000, 20, 5.5),
]


@pytest.mark.parametrize(("size", "churn", "drop"), SMALLEST_DROPS)
def test_the_documented_smallest_drops_are_found_four_times_in_five(size, churn, drop):
    assert power(size, drop, churn) >= 0.76 > power(size, 0.8 * drop, churn)


@pytest.mark.parametrize(("lost", "gained"), [(4, 0), (12, 6), (30, 20)])
def test_the_suggested_sample_would_tell(lost, gained):
    needed = table(lost, gained, 200).examples_needed(ROWS)
    assert 0.75 < power(needed, (lost - gained) / 2, gained) < 0.97


@pytest.mark.parametrize("seeds", [(1, 5), (5, 1), (3, 3)])
def test_a_large_fall_is_found_whatever_the_numbers_of_seeds(seeds):
    rng = np.random.default_rng(0)
    before, after = (rng.random((n, 1_000)) < aua for n, aua in zip(seeds, (0.3, 0.2), strict=True))
    assert judge([Paired(before, after)], 1)[0][1] == "regression"


@pytest.mark.parametrize("total", [1, 2, 7, 100, 25_000])
def test_the_interval_is_scipys_wilson_interval(total):
    for count in {0, 1, total // 3, total - 1, total}:
        found = rate("x", count, total)
        expected = stats.binomtest(count, total).proportion_ci(0.95, method="wilson")
        assert (found["x_low"] / 100, found["x_high"] / 100) == pytest.approx(expected, rel=1e-12)


def test_the_adjusted_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        failed, broken, _ = rng.multinomial(200, [0.2, 0.6, 0.2])
        found = validity_adjusted_aua(
            200, failed, (rng.random((40, 1)) < 0.7).tolist() + [[None]] * (broken - 40)
        )
        covered += found["aua_valid_low"] <= 20 + 60 * 0.3 <= found["aua_valid_high"]
    assert 0.9 < covered / 200 < 0.99
    assert validity_adjusted_aua(10, 2, [[False, True], [False], [None], [None]])["aua_valid"] == 40
    assert validity_adjusted_aua(10, 2, [[False], [None, True]]) == {}


@pytest.mark.parametrize(("k", "n", "low", "high"), [(191, 1000, 16.78, 21.65), (0, 100, 0, 3.70)])
def test_wilson_intervals(k, n, low, high):
    found = rate("aua", k, n)
    assert (found["aua_low"], found["aua_high"]) == pytest.approx((low, high), abs=0.005)
