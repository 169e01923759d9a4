"""Whether a row that was trained and attacked again agrees with its stored result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from textsiege.reports.manifest import ModelEntry
from textsiege.reports.run_data import Record, RunData, withstands

from .paired import holm, mcnemar

LEVEL = 0.01
SHOWN_IDS = 3


class Repeat(NamedTuple):
    """One seed of a row, as stored and as made again."""

    stored: RunData  # of that seed alone
    again: RunData
    model: ModelEntry  # of `again`

    def record_pairs(self) -> Iterator[tuple[str, list[tuple[Record, Record]]]]:
        """Each attack's title, with the two records of every example that both samples have."""
        for cell in self.again.manifest.cells_of(self.model):
            stored = self.stored.records[cell.key]
            again = filter(None, self.again.sample_records(cell))
            pairs = [(stored[each["example"]], each) for each in again if each["example"] in stored]
            yield self.again.attack_titles[cell.attack], pairs

    def clean(self, column: str) -> np.ndarray:
        """A column of the predictions, as stored and again."""
        tables = (run.predictions[self.model.predictions] for run in (self.stored, self.again))
        return np.array([table.sort_values("example")[column].to_numpy() for table in tables])

    def standing(self) -> dict[str, np.ndarray]:
        """For each figure, which examples stand, as stored and again."""
        figures = {"Clean%": self.clean("right")}
        for title, pairs in self.record_pairs():
            figures[f"{title} Aua%"] = np.array([list(map(withstands, pair)) for pair in pairs]).T
        return figures


def exact_faults(repeat: Repeat) -> Iterator[str]:
    """Every difference, for a model whose weights came out the same."""
    differs = np.not_equal(*repeat.clean("prediction")) | np.not_equal(*repeat.clean("label"))
    if differs.any():
        yield f"Clean%: {differs.sum():,} of {len(differs):,} answers differ"
    for title, pairs in repeat.record_pairs():
        differing = [(old, new) for old, new in pairs if _gist(old) != _gist(new)]
        if differing:
            shown = "; ".join(
                f"{new['example']} is stored as {_gist(old)}, and came out as {_gist(new)}"
                for old, new in differing[:SHOWN_IDS]
            )
            yield f"{title}: {len(differing):,} of {len(pairs):,} examples differ. {shown}"


def _gist(record: Record) -> str:
    return f"{record['outcome']} (queries {record['queries']}, edits {len(record['edits'])})"


def rough_faults(repeat: Repeat, all_seeds: list[Repeat]) -> Iterator[str]:
    """The figures that moved by more than the new seeds differ, and by more than chance.

    The stored seeds' spread does not count, since a false figure would widen it.
    """
    figures = repeat.standing()
    others = [seed.standing() for seed in all_seeds]
    p_values = holm(
        [mcnemar((old & ~new).sum(), (new & ~old).sum()) for old, new in figures.values()]
    )
    for (name, (old, new)), p_value in zip(figures.items(), p_values, strict=True):
        spread = np.ptp([seed[name][1].mean() for seed in others])
        if abs(new.mean() - old.mean()) > spread + 1e-9 and p_value <= LEVEL:
            yield f"{name} is stored as {old.mean():.1%}, and came out as {new.mean():.1%}"
