"""The order of a board's rows, and which of the gaps between them are more than chance."""

from dataclasses import dataclass

import pandas as pd

from textsiege.reports.run_data import RunData
from textsiege.reports.stats.contrasts import Contrast, contrasts_in
from textsiege.reports.stats.measures import Measure
from textsiege.reports.stats.metrics import unranking_flags


@dataclass(frozen=True)
class Ranking:
    ranks: dict[str, int | None]  # in the order to show; None for a figure that cannot be trusted
    contrasts: list[Contrast]
    is_at_floor: bool
    noise: dict[str, float]  # only rows with the same label noise are ranked together

    def beaten_by(self, name: str) -> list[str]:
        """The ranked rows that this one is significantly above."""
        wins = {
            (each.defender, each.against)
            if each.paired.points > 0
            else (each.against, each.defender)
            for each in self.contrasts
            if each.significant
        }
        alike = (other for other in self.ranks if self.noise[other] == self.noise[name])
        ranked = [other for other in alike if self.ranks[other]]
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
    noise = {name: run.manifest.defender(name).label_noise for name in order}
    order.sort(key=noise.__getitem__)
    ranked = [
        name
        for name in order
        if means[name][0] >= 0 and not (is_at_floor or unranking_flags(results, name))
    ]
    ranks: dict[str, int | None] = {
        name: 1 + sum(noise[n] == noise[name] and means[n][0] > means[name][0] for n in ranked)
        for name in ranked
    }
    ranks |= {name: None for name in order if name not in ranks}
    return Ranking(ranks, contrasts_in(run, results, measure), is_at_floor, noise)
