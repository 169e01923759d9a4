"""Signs that a good figure comes from hidden scores, and not from robustness."""

from itertools import permutations

import numpy as np
import pandas as pd

from textsiege.reports.manifest import Manifest
from textsiege.reports.run_data import Record
from textsiege.reports.stats.paired import LEVEL, mcnemar

SATURATED = 0.999
FLAT = 0.05
ONE_IN_FLOAT32 = 1 - 1e-7
# Chosen on SST-2's validation split: docs/standard-suite.md has the figures.
LABELS_SHARE = 0.2
MIN_LABEL_WINS = 5
MIN_CANDIDATES_PER_WORD = 0.5
MIN_UNSURE = 5


def score_flags(predictions: pd.DataFrame, classes: int) -> set[str]:
    if "confidence" not in predictions:
        return set()
    confidence = predictions["confidence"].dropna()
    if confidence.empty:
        return set()
    if confidence.mean() > SATURATED or confidence.median() > ONE_IN_FLOAT32:
        return {"saturated"}
    if confidence.mean() < 1 / max(2, classes) + FLAT:
        return {"flat"}
    thousandths = 1_000 * confidence[confidence < SATURATED]
    rounded = len(thousandths) >= MIN_UNSURE and np.allclose(
        thousandths, thousandths.round(), rtol=0, atol=0.02
    )
    few_values = confidence.nunique() < 0.1 * len(confidence)
    return {"coarse"} if rounded or few_values else set()


def search_flags(records: list[Record]) -> set[str]:
    """The flags that the records of one attack on one model raise about its searches."""
    flags = set()
    failed = [
        record
        for record in records
        if record["outcome"] == "failed" and record.get("candidates") is not None
    ]
    words = sum(record["words"] for record in failed)
    candidates = sum(record["candidates"] for record in failed)
    if len(failed) >= MIN_UNSURE and candidates < MIN_CANDIDATES_PER_WORD * words:
        flags.add("few-candidates")
    staged = [record["stages"] for record in records if record.get("stages")]
    by_labels = sum(
        any(stage["outcome"] == "success" and stage["search"] == "labels" for stage in stages)
        for stages in staged
    )
    if by_labels >= max(MIN_LABEL_WINS, LABELS_SHARE * len(staged)):
        flags.add("labels-win")
    return flags


def rivalry_flags(manifest: Manifest, broken: dict[str, np.ndarray]) -> dict[str, str]:
    """A flag, by attack, where the margin score or a transfer breaks significantly more.

    `broken` says which examples each finished attack broke.
    """

    def beats(first: np.ndarray, second: np.ndarray) -> bool:
        first_only = int((first & ~second).sum())
        second_only = int((second & ~first).sum())
        return first_only > second_only and mcnemar(first_only, second_only) <= LEVEL

    flags = {
        direct: "margin-wins"
        for margin, direct in permutations(broken, 2)
        if manifest.attack(margin).settings
        == manifest.attack(direct).settings | {"score": "margin"}
        and beats(broken[margin], broken[direct])
    }
    direct_attacks = [broken[name] for name in broken if manifest.attack(name).is_adaptive]
    for name, successes in broken.items():
        is_transfer = manifest.attack(name).is_transfer
        if is_transfer and direct_attacks and beats(successes, np.any(direct_attacks, axis=0)):
            flags[name] = "transfer-wins"
    return flags
