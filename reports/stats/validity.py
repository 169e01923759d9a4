"""Aua% once the successes that changed the true label are given back to the defender."""

from collections.abc import Sequence

import numpy as np

DRAWS = 20_000
MAX_PARTLY_LABELLED = 0.05


def adjusted(
    size: int, failed: int, validities: Sequence[Sequence[bool | None]]
) -> dict[str, float]:
    """The adjusted Aua% with its interval, or nothing if too few successes are labelled.

    `validities` says for each broken example whether each success is valid; None is unlabelled.
    """
    known = [any(verdicts) for verdicts in validities if None not in verdicts]
    # Leaving out the partly labelled favours examples with few successes, and so flatters.
    partly = sum(None in verdicts and set(verdicts) != {None} for verdicts in validities)
    if not known or partly > MAX_PARTLY_LABELLED * len(known):
        return {}
    broken = len(validities)
    invalid = known.count(False)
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
