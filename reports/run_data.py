"""The stored results of a run, which are all that a report is made from."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from textsiege.core.manifest import CellEntry, Manifest, ModelEntry
from textsiege.core.records import Record, error_type
from textsiege.core.task import Task
from textsiege.core.text import one_line

if TYPE_CHECKING:
    import pandas as pd

WORST_CASE = "worst-case"
MAX_ERROR_SHARE = 0.01
EDIT_BUDGETS = {"aua_1": 1, "aua_2": 2, "aua_3": 3}  # in words, by their columns


@dataclass(frozen=True)
class RunData:
    """The contents of a run folder, as docs/run-folder.md describes them."""

    manifest: Manifest
    records: dict[str, dict[str, Record]]  # by cell, then by example
    predictions: dict[str, "pd.DataFrame"]  # each a `prediction_table`, by its key in the manifest
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the same keys
    certificates: dict[str, dict[str, Any]] = field(default_factory=dict)  # by key, then example
    test_sets: dict[str, "pd.DataFrame"] = field(default_factory=dict)  # more predictions, by key
    task: Task = field(kw_only=True)
    place: int = 0  # of a result file's row, among the defenders of its run

    # Only in a merger of several runs, which may number their classes and train differently:
    tasks: dict[tuple[str, int], Task] = field(default_factory=dict)  # by defender and seed
    setups: dict[str, str] = field(default_factory=dict)  # a hash of the training, by defender

    @property
    def defender_titles(self) -> dict[str, str]:
        return {
            entry.name: one_line(entry.name) + (f" ({entry.caveat})" if entry.caveat else "")
            for entry in self.manifest.defenders
        }

    @property
    def attack_titles(self) -> dict[str, str]:
        return {attack.name: one_line(attack.title) for attack in self.manifest.attacks}

    def titles_with_worst_case(self, title: str = "Worst case") -> dict[str, str]:
        return self.attack_titles | {WORST_CASE: title}

    def distinct_attack_titles(self, worst_case: str = "Worst case") -> dict[str, str]:
        """The attacks, and their worst case unless it would repeat the only attack."""
        if len(self.attack_titles) > 1:
            return self.titles_with_worst_case(worst_case)
        return self.attack_titles

    @property
    def title(self) -> str:
        """The question that the run asks, or else what it attacks."""
        return one_line(self.manifest.config.get("title") or self.manifest.data.name)

    @property
    def is_tuning(self) -> bool:
        return self.manifest.config["data"].get("split") == "validation"

    @property
    def worst_case_attacks(self) -> list[str]:
        """Random typos keep to no limits, so they count only if there is no other attack."""
        attacks = self.manifest.attacks
        limited = [attack for attack in attacks if not attack.typo_rates]
        return [attack.name for attack in limited or attacks]

    def attacks_in(self, attack: str) -> list[str]:
        """The attack itself, or all those of the worst case."""
        return self.worst_case_attacks if attack == WORST_CASE else [attack]

    def cells_in(self, model: ModelEntry, attack: str) -> list[CellEntry]:
        attacks = self.attacks_in(attack)
        return [cell for cell in self.manifest.cells_of(model) if cell.attack in attacks]

    def task_of(self, entry: ModelEntry | CellEntry) -> Task:
        return self.tasks.get((entry.defender, entry.seed), self.task)

    def profile_of(self, model: ModelEntry) -> dict[str, Any]:
        return self.profiles.get(model.predictions, {})

    def sample_records(self, cell: CellEntry) -> list[Record | None]:
        """A cell's records in the sample's order, with None for an example not yet attacked."""
        stored = self.records.get(cell.key, {})
        return [stored.get(example) for example in self.manifest.data.sample]

    def stored_records(self, cell: CellEntry) -> list[Record]:
        return [record for record in self.sample_records(cell) if record is not None]

    def finished_records(self, cell: CellEntry) -> list[Record]:
        """Empty unless the whole sample was attacked. Quick searches end first, and bias a rate."""
        records = self.stored_records(cell)
        return records if len(records) == len(self.manifest.data.sample) else []

    def right_in_sample(self, model: ModelEntry) -> set[str]:
        """The ids of the sampled examples whose clean text the model gets right."""
        predictions = self.predictions[model.predictions]
        right = predictions["example"][predictions["right"]]
        return set(self.manifest.data.sample).intersection(right.tolist())

    def why_no_figure(self, model: ModelEntry, cell: CellEntry) -> str | None:
        """The flag of a cell whose attack had no scores to follow, or no edits to try."""
        attack = self.manifest.attack(cell.attack)
        searched = [r for r in self.stored_records(cell) if r.outcome in ("success", "failed")]
        is_blind = attack.follows_scores and self.profile_of(model).get("labels_only")
        if is_blind and any(record.outcome == "failed" for record in searched):
            return "no-scores"
        lacks_edits = 2 * sum(record.no_candidates for record in searched) > len(searched)
        misses_words = attack.misses_most_words and not attack.is_suite  # it edits characters too
        return "no-edits" if lacks_edits or misses_words else None

    def has_figure(self, model: ModelEntry, attack: str) -> bool:
        """Whether the attack gives a figure. For the worst case, any one of its attacks will do."""
        return not all(self.why_no_figure(model, cell) for cell in self.cells_in(model, attack))

    @property
    def has_texts(self) -> bool:
        return all(r.text is not None for cell in self.records.values() for r in cell.values())

    @property
    def has_examples(self) -> bool:
        """Whether any record has its text, as a few of a result file may."""
        return any(r.text is not None for cell in self.records.values() for r in cell.values())

    def without_texts(self) -> Self:
        """A copy that is safe to publish."""
        models = [
            structs.replace(model, failure=error_type(model.failure))
            for model in self.manifest.models
        ]
        records = {
            cell: {example: record.without_texts() for example, record in by_example.items()}
            for cell, by_example in self.records.items()
        }
        manifest = structs.replace(self.manifest, models=models)
        return replace(self, manifest=manifest, records=records)
