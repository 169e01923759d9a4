"""Signs that a good figure comes from hidden scores, and not from robustness."""

from itertools import permutations

import numpy as np
import pandas as pd

from textsiege.reports.manifest import Manifest
from textsiege.reports.run_data import Record

from .paired import LEVEL, mcnemar

SATURATED, FLAT = 0.999, 0.05
ONE_IN_FLOAT32 = 1 - 1e-7
# Chosen on SST-2's validation split: docs/standard-suite.md has the figures.
LABELS_SHARE, MIN_LABEL_WINS = 0.2, 5
MIN_CANDIDATES_PER_WORD = 0.5
MIN_UNSURE = 5


def score_flags(predictions: pd.DataFrame, classes: int) -> set[str]:
    if "confidence" not in predictions or (confidence := predictions["confidence"].dropna()).empty:
        return set()
    if confidence.mean() > SATURATED or confidence.median() > ONE_IN_FLOAT32:
        return {"saturated"}
    if confidence.mean() < 1 / classes + FLAT:
        return {"flat"}
    thousandths = 1_000 * confidence[confidence < SATURATED]
    rounded = len(thousandths) >= MIN_UNSURE and np.allclose(
        thousandths, thousandths.round(), 0, 0.02
    )
    few_values = confidence.nunique() < 0.1 * len(confidence)
    return {"coarse"} if rounded or few_values else set()


def search_flags(records: list[Record]) -> set[str]:
    """Of one attack on one model."""
    found = set()
    failed = [r for r in records if r["outcome"] == "failed" and r.get("candidates") is not None]
    words = sum(each["words"] for each in failed)
    if (
        len(failed) >= MIN_UNSURE
        and sum(r["candidates"] for r in failed) < MIN_CANDIDATES_PER_WORD * words
    ):
        found.add("few-candidates")
    staged = [each["stages"] for each in records if each.get("stages")]
    by_labels = sum(
        any(stage["outcome"] == "success" and stage["search"] == "labels" for stage in stages)
        for stages in staged
    )
    if by_labels >= max(MIN_LABEL_WINS, LABELS_SHARE * len(staged)):
        found.add("labels-win")
    return found


def rivalry_flags(manifest: Manifest, broken: dict[str, np.ndarray]) -> dict[str, str]:
    """By attack, for those that a supposedly weaker one beats. `broken` has the finished ones."""

    def beats(first: np.ndarray, second: np.ndarray) -> bool:
        only, other = int((first & ~second).sum()), int((second & ~first).sum())
        return only > other and mcnemar(only, other) <= LEVEL

    found = {
        direct: "margin-wins"
        for margin, direct in permutations(broken, 2)
        if manifest.attack(margin).settings
        == manifest.attack(direct).settings | {"score": "margin"}
        and beats(broken[margin], broken[direct])
    }
    direct_attacks = [each for name, each in broken.items() if manifest.attack(name).is_adaptive]
    for name, each in broken.items():
        is_transfer = manifest.attack(name).is_transfer
        if is_transfer and direct_attacks and beats(each, np.any(direct_attacks, axis=0)):
            found[name] = "transfer-wins"
    return found
