"""Aua% once the successes that changed the true label are given back to the defender."""

from collections.abc import Sequence

import numpy as np

DRAWS = 20_000


def adjusted(size: int, failed: int, validities: Sequence[bool | None]) -> dict[str, float]:
    """`validities` has an entry for each success, which is None where it has no labels."""
    known = [each for each in validities if each is not None]
    if not known:
        return {}
    broken, invalid = len(validities), known.count(False)
    # Both shares are uncertain, so the interval is of draws from their Jeffreys posteriors.
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([failed + 0.5, broken + 0.5, size - failed - broken + 0.5], DRAWS)
    draws = shares[:, 0] + shares[:, 1] * rng.beta(invalid + 0.5, len(known) - invalid + 0.5, DRAWS)
    low, high = 100 * np.quantile(draws, [0.025, 0.975])
    aua = 100 * (failed + broken * invalid / len(known)) / size
    return {
        "aua_valid": aua,
        "aua_valid_low": min(low, aua),
        "aua_valid_high": max(high, aua),
        "labelled": len(known),
    }


def of_any(validities: Sequence[bool | None]) -> bool | None:
    """An example is validly broken if one of its successes is. All must have labels."""
    return None if None in validities else any(validities)
