"""A share as a percentage with its interval."""

import math

# Importing scipy.stats takes a second, so the reports do without it.
Z_95 = 1.959963984540054


def rate(name: str, count: int, total: int) -> dict[str, float]:
    """A percentage with its 95% Wilson interval, or nothing when the total is 0."""
    if total == 0:
        return {}
    low, high = _wilson(count, total)
    return {name: 100 * count / total, f"{name}_low": 100 * low, f"{name}_high": 100 * high}


def _wilson(count: int, total: int) -> tuple[float, float]:
    share = count / total
    scale = 2 * (total + Z_95**2)
    centre = (2 * total * share + Z_95**2) / scale
    reach = Z_95 / scale * math.sqrt(4 * total * share * (1 - share) + Z_95**2)
    return 0.0 if count == 0 else centre - reach, 1.0 if count == total else centre + reach
