"""The order of a board's rows, and which of the gaps between them are more than chance."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from textsiege.reports.run_data import WORST_CASE, RunData

from .metrics import FAILURE_FLAGS, flags_of, seeds_of
from .outcomes import survived
from .paired import LEVEL, Paired, holm

UNRANKED_FLAGS = (*FAILURE_FLAGS, "guessing", "random", "batch", "not-adaptive")


@dataclass(frozen=True)
class Gap:
    higher: str
    lower: str
    paired: Paired
    p_value: float  # with Holm's correction over all pairs

    @property
    def significant(self) -> bool:
        return self.p_value <= LEVEL


@dataclass(frozen=True)
class Ranking:
    ranks: dict[str, int | None]  # in the order to show; None for a figure that cannot be trusted
    gaps: list[Gap]


def unranking_flags(results: pd.DataFrame, defender: str) -> list[str]:
    """Why a defender's figures cannot be trusted. Empty if they can."""
    flags = flags_of(seeds_of(results, defender, WORST_CASE))
    return [flag for flag in flags if flag in UNRANKED_FLAGS]


def rank(run: RunData, results: pd.DataFrame) -> Ranking:
    worst = dict(iter(results[results["attack"] == WORST_CASE].groupby("defender", sort=False)))
    means = {
        name: rows[["aua", "clean"]].mean(skipna=False).fillna(-1).round(9)
        for name, rows in worst.items()
    }
    order = sorted(worst, key=lambda name: (-means[name]["aua"], -means[name]["clean"]))
    ranked = [name for name in order if not unranking_flags(results, name)]
    scores = [means[name]["aua"] for name in ranked]
    ranks: dict[str, int | None] = {
        name: scores.index(score) + 1 for name, score in zip(ranked, scores, strict=True)
    }
    outcomes = {name: survived(run, name, WORST_CASE) for name in ranked}
    pairs = [
        (higher, lower, Paired(outcomes[lower], outcomes[higher]))
        for higher, lower in combinations(ranked, 2)
    ]
    p_values = holm([paired.p_value for _, _, paired in pairs])
    gaps = [Gap(*pair, p_value) for pair, p_value in zip(pairs, p_values, strict=True)]
    return Ranking(ranks | {name: None for name in order if name not in ranks}, gaps)
