"""A share as a percentage with its interval."""

from functools import lru_cache

from scipy.stats import binomtest


def rate(name: str, count: int, total: int) -> dict[str, float]:
    """A percentage with its 95% Wilson interval, or nothing when the total is 0."""
    if total == 0:
        return {}
    low, high = _wilson(count, total)
    return {name: 100 * count / total, f"{name}_low": 100 * low, f"{name}_high": 100 * high}


@lru_cache(maxsize=10_000)  # many classes have the same small counts
def _wilson(count: int, total: int) -> tuple[float, float]:
    return binomtest(count, total).proportion_ci(0.95, method="wilson")
