"""A bound on the clean texts that a victim is asked about."""

import math
from dataclasses import replace

from textsiege.bench.data.dataset import Dataset

FOR_A_SERVER = 1_000
FALSE_POSITIVES = 20  # among the negatives that set a threshold, so that it is not one text's luck


def default_max_test(dataset: Dataset) -> int:
    """For a server, whose answers may be paid for."""
    return max(FOR_A_SERVER, 2 * len(dataset.sample))


def with_max_test(dataset: Dataset, most: int | None) -> Dataset:
    """Ids are hashes, so the first by id are a fixed random choice."""
    if most is None:
        return dataset
    task = dataset.task
    if rate := getattr(task, "false_positive_rate", None):
        dataset = replace(dataset, max_calibration=max(most, math.ceil(FALSE_POSITIVES / rate)))
    if len(dataset.test) <= most:
        return dataset
    # A detector's negatives are never sampled, and need their share.
    room = most if all(map(task.is_target, dataset.test)) else max(1, most // 2)
    sample = dataset.sample[:room]
    sampled = {example.id for example in sample}
    others = (example for example in sorted(dataset.test) if example.id not in sampled)
    test = sorted([*sample, *list(others)[: most - len(sample)]])
    caveat = (
        f"The test split here is a fixed random {most:,} of the data's {len(dataset.test):,} test "
        "texts (data.max_test)."
    )
    return replace(dataset, test=test, sample=sample, caveats=[*dataset.caveats, caveat])
