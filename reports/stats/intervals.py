"""A share as a percentage with its interval."""

import math
from collections.abc import Mapping

# Importing scipy.stats takes a second, so the reports do without it.
Z_95 = 1.959963984540054


def rate(name: str, count: int, total: int) -> dict[str, float]:
    """A percentage with its 95% Wilson interval, or nothing when the total is 0."""
    if total == 0:
        return {}
    low, high = _wilson(count, total)
    return {name: 100 * count / total, f"{name}_low": 100 * low, f"{name}_high": 100 * high}


def pooled_rate(name: str, shares: Mapping[tuple[int, int], int]) -> dict[str, float]:
    """As `rate`, of a sum of parts over a sum of wholes. `shares` counts the examples with each.

    A sentence's entities stand or fall together, so the interval is that of as many independent
    trials as would vary as much.
    """
    count, total = (sum(share[side] * times for share, times in shares.items()) for side in (0, 1))
    if all(whole <= 1 for _, whole in shares):
        return rate(name, count, total)
    ratio = count / total
    spread = sum(times * (part - ratio * whole) ** 2 for (part, whole), times in shares.items())
    examples = sum(times for (_, whole), times in shares.items() if whole)
    trials = min(total, ratio * (1 - ratio) * total**2 / spread) if spread > 1e-9 else examples
    low, high = _wilson(ratio * trials, trials)
    return {name: 100 * count / total, f"{name}_low": 100 * low, f"{name}_high": 100 * high}


def _wilson(count: float, total: float) -> tuple[float, float]:
    share = count / total
    scale = 2 * (total + Z_95**2)
    centre = (2 * total * share + Z_95**2) / scale
    reach = Z_95 / scale * math.sqrt(4 * total * max(0, share * (1 - share)) + Z_95**2)
    return 0.0 if count == 0 else centre - reach, 1.0 if count == total else centre + reach
