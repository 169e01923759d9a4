"""Whether a row that was trained and attacked again agrees with its stored result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from textsiege.core.errors import plural
from textsiege.core.manifest import ModelEntry
from textsiege.core.records import Record
from textsiege.reports.run_data import EDIT_BUDGETS, RunData
from textsiege.reports.significance import holm, mcnemar

LEVEL = 0.01
SHOWN_IDS = 3
ROUNDED = 0.005  # the share of outcomes that another device's rounding may flip


class Repeat(NamedTuple):
    """One seed of a row, as stored and as made again."""

    stored: RunData  # of that seed alone
    again: RunData
    model: ModelEntry  # of `again`

    @property
    def stored_model(self) -> ModelEntry:
        return self.stored.manifest.models[0]

    @property
    def sides(self) -> list[tuple[RunData, ModelEntry]]:
        return [(self.stored, self.stored_model), (self.again, self.model)]

    def record_pairs(self) -> Iterator[tuple[str, list[tuple[Record, Record]]]]:
        """Each attack's title, with the two records of every example that both samples have."""
        keys = {cell.attack: cell.key for cell in self.stored.manifest.cells}
        for cell in self.again.manifest.cells_of(self.model):
            stored = self.stored.records[keys[cell.attack]]
            again = self.again.stored_records(cell)
            pairs = [(stored[each.example], each) for each in again if each.example in stored]
            yield self.again.attack_titles[cell.attack], pairs

    def answer_pairs(self) -> Iterator[tuple[str, list[pd.DataFrame]]]:
        """The predictions on the test split and each further set, as stored and again."""
        tables = {"Clean%": [run.predictions[model.predictions] for run, model in self.sides]}
        stored = {(each.name, each.data): each.predictions for each in self.stored_model.test_sets}
        for each in self.model.test_sets:
            if key := stored.get((each.name, each.data)):
                pair = [self.stored.test_sets[key], self.again.test_sets[each.predictions]]
                tables[f"accuracy on {each.name}"] = pair
        return ((name, [each.sort_values("example") for each in tables[name]]) for name in tables)

    def outcomes(self) -> dict[str, np.ndarray]:
        """For each figure, which examples are right or survive, as stored and again."""
        figures = {
            name: np.array([table["right"] for table in pair]) for name, pair in self.answer_pairs()
        }
        for title, pairs in self.record_pairs():
            name = f"{title} Aua%"
            for budget in (None, *EDIT_BUDGETS.values()):
                survives = np.array(
                    [[each.withstands(budget) for each in pair] for pair in pairs]
                ).T
                if budget is None or (survives != figures[name]).any():
                    figures[f"{name} within {plural(budget, 'word')}" if budget else name] = (
                        survives
                    )
        return figures


def exact_faults(repeat: Repeat) -> Iterator[str]:
    """Every difference, for a model whose weights came out the same."""
    for name, pair in repeat.answer_pairs():
        old, new = (table[["label", "prediction"]].to_numpy() for table in pair)
        if differing_answers := (old != new).any(axis=1).sum():
            yield f"{name}: {differing_answers:,} of {len(new):,} answers differ"
    stored, again = (
        run.certificates.get(each.certificates or "", {}) for run, each in repeat.sides
    )
    if any(stored[each]["radius"] != again[each]["radius"] for each in stored.keys() & again):
        yield "its certificates differ"
    if len({bool(run.profiles[each.predictions].get("idle")) for run, each in repeat.sides}) > 1:
        yield "its flag `idle` differs"
    for title, pairs in repeat.record_pairs():
        differing = [(old, new) for old, new in pairs if _summary(old) != _summary(new)]
        if differing:
            shown = "; ".join(
                f"{new.example} is stored as {_summary(old)}, and came out as {_summary(new)}"
                for old, new in differing[:SHOWN_IDS]
            )
            yield f"{title}: {len(differing):,} of {len(pairs):,} examples differ. {shown}"


def _summary(record: Record) -> str:
    details = [f"queries {record.queries}", f"edits {len(record.edits)}"]
    details += [f"{each.outcome} with {len(each.edits)}" for each in record.stages]
    if record.by_rate:
        details.append(f"by rate {list(record.by_rate)}")
    return f"{record.outcome} ({', '.join(details)})"


def beyond_rounding(repeat: Repeat, examples: int = 0) -> Iterator[str]:
    """The figures that moved by more than another device's rounding, plus so many `examples`."""
    for name, (old, new) in repeat.outcomes().items():
        if abs(int(old.sum()) - int(new.sum())) > examples + ROUNDED * len(old):
            yield _moved(name, old, new)


def _moved(name: str, old: np.ndarray, new: np.ndarray) -> str:
    return f"{name} is stored as {old.mean():.1%}, and came out as {new.mean():.1%}"


def rough_faults(repeat: Repeat, all_seeds: list[Repeat]) -> Iterator[str]:
    """The figures that moved by more than the new seeds differ, and by more than chance.

    The stored seeds' spread does not count, since a false figure would widen it.
    """
    figures = repeat.outcomes()
    others = [seed.outcomes() for seed in all_seeds]
    p_values = holm(
        [mcnemar((old & ~new).sum(), (new & ~old).sum()) for old, new in figures.values()]
    )
    for (name, (old, new)), p_value in zip(figures.items(), p_values, strict=True):
        spread = np.ptp([seed[name][1].mean() for seed in others if name in seed])
        if abs(new.mean() - old.mean()) > spread + 1e-9 and p_value <= LEVEL:
            yield _moved(name, old, new)
