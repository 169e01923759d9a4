"""Time a few updates of a training, and stop it."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

SECONDS_TO_TIME = 2.0
MIN_UPDATES = 3
# The share of a failing search's time that the mean search takes on a fragile model, where most
# succeed early or are skipped.
SHARE_IF_FRAGILE = 0.2


class _Enough(Exception):
    pass


def time_updates(training: Callable[[Callable[[int, int], None]], Any]) -> tuple[float, int]:
    """The seconds that one update takes, after the first, and the number of updates."""
    times: list[float] = []
    dones: list[int] = []
    updates = 0

    def progress(done: int, total: int) -> None:
        nonlocal updates
        times.append(time.monotonic())
        dones.append(done)
        updates = total
        if len(times) > MIN_UPDATES and times[-1] - times[0] > SECONDS_TO_TIME:
            raise _Enough

    with suppress(_Enough):
        training(progress)
    return (times[-1] - times[0]) / max(1, dones[-1] - dones[0]), updates
