"""The order of a board's rows, and which of the gaps between them are more than chance."""

from dataclasses import dataclass

import pandas as pd

from textsiege.reports.run_data import RunData

from .contrasts import Contrast, contrasts_in
from .measures import Measure
from .metrics import unranking_flags


@dataclass(frozen=True)
class Ranking:
    ranks: dict[str, int | None]  # in the order to show; None for a figure that cannot be trusted
    contrasts: list[Contrast]
    is_at_floor: bool

    def beaten_by(self, name: str) -> list[str]:
        """The ranked rows that this one is significantly above."""
        wins = {
            (each.defender, each.against)
            if each.paired.points > 0
            else (each.against, each.defender)
            for each in self.contrasts
            if each.significant
        }
        ranked = [other for other, place in self.ranks.items() if place]
        return [other for other in ranked if self.ranks[name] and (name, other) in wins]


def rank(run: RunData, results: pd.DataFrame, measure: Measure) -> Ranking:
    rows = results[results["attack"] == measure.attack].groupby("defender", sort=False)
    means = {
        name: tuple(seeds[[measure.column, "clean"]].mean(skipna=False).fillna(-1).round(9))
        for name, seeds in rows
    }
    is_at_floor = measure.is_at_floor(results)
    order = list(means)
    if not is_at_floor:  # at the floor, even an order would suggest a ranking
        order.sort(key=means.__getitem__, reverse=True)
    ranked = [name for name in order if not (is_at_floor or unranking_flags(results, name))]
    scores = [means[name][0] for name in ranked]
    ranks: dict[str, int | None] = {
        name: scores.index(score) + 1 for name, score in zip(ranked, scores, strict=True)
    }
    ranks |= {name: None for name in order if name not in ranks}
    return Ranking(ranks, contrasts_in(run, results, measure), is_at_floor)
