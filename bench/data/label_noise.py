"""Wrong training labels, as a threat. Validation and test data stay clean."""

import random
from collections import Counter
from dataclasses import replace

from textsiege.bench.data.dataset import Dataset
from textsiege.core.hashing import stable_hash


def with_label_noise(dataset: Dataset, share: float, seed: int) -> Dataset:
    """A changed label is another class, drawn by frequency. A larger share adds to the changes."""
    sizes = sorted(Counter(example.label for example in dataset.train).items())
    order = sorted(dataset.train, key=lambda example: stable_hash(seed, example.id))
    changed = {}
    for example in order[: round(share * len(order))] if sizes[1:] else ():
        labels, weights = zip(*(each for each in sizes if each[0] != example.label), strict=True)
        [changed[example.id]] = random.Random(f"{seed} {example.id}").choices(labels, weights)
    train = [each._replace(label=changed.get(each.id, each.label)) for each in dataset.train]
    return replace(dataset, train=train, noisy=frozenset(changed))
