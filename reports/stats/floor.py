"""Measures that are too near 0 to rank by."""

import pandas as pd

FLOOR = 5.0  # in points
SMALL_SAMPLE_FLOOR = 10.0  # holds too, where that is fewer than `MIN_STANDING` examples
MIN_STANDING = 20


def is_at_floor(rows: pd.DataFrame, column: str = "aua") -> bool:
    """Whether even the best of these defenders keeps next to nothing, as a mean over its seeds."""
    best = rows.groupby("defender")[column].mean().max()
    if pd.isna(best):
        return False
    is_few = best / 100 * rows["n"].max() < MIN_STANDING
    return bool(best < (SMALL_SAMPLE_FLOOR if is_few else FLOOR))
