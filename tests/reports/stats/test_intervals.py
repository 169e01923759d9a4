import pytest
from scipy.stats import binomtest

from textsiege.reports.stats.intervals import rate


@pytest.mark.parametrize("total", [1, 2, 7, 100, 25_000])
def test_the_interval_is_scipys_wilson_interval(total):
    for count in {0, 1, total // 3, total - 1, total}:
        found = rate("x", count, total)
        expected = binomtest(count, total).proportion_ci(0.95, method="wilson")
        assert (found["x_low"] / 100, found["x_high"] / 100) == pytest.approx(expected, rel=1e-12)
