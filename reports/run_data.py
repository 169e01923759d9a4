"""All that a report is made from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import structs

from textsiege.core.tasks.base import Task
from textsiege.core.text import one_line

from .manifest import CellEntry, Manifest

if TYPE_CHECKING:
    import pandas as pd

WORST_CASE = "worst-case"
OUTCOMES = ("skipped", "success", "failed", "error")

Record = dict[str, Any]


def successes_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Each as a record of its own. A suite can have one at each level."""
    return [
        record | each
        for each in record.get("stages") or [{}]
        if (record | each)["outcome"] == "success"
    ]


@dataclass(frozen=True)
class RunData:
    """The contents of a run folder, as docs/run-folder.md describes them."""

    manifest: Manifest
    records: dict[str, dict[str, dict[str, Any]]]  # by cell, then by example
    # As `prediction_table` makes them, by the key that the manifest gives.
    predictions: dict[str, "pd.DataFrame"]
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the same keys
    certificates: dict[str, dict[str, Any]] = field(default_factory=dict)  # by key, then example
    test_sets: dict[str, "pd.DataFrame"] = field(default_factory=dict)  # more predictions, by key
    # On a board of several runs, which may number their classes differently.
    cell_tasks: dict[str, Task] = field(default_factory=dict)

    @cached_property
    def task(self) -> Task:
        return self.manifest.task

    def task_of(self, cell: CellEntry) -> Task:
        return self.cell_tasks.get(cell.key, self.task)

    def without_texts(self) -> "RunData":
        """An error's message may quote a text, so only its type is kept."""

        def bare(record: dict[str, Any]) -> dict[str, Any]:
            hidden = dict.fromkeys(("text", "text_pair", "adversarial"))
            error = record.get("error") and record["error"].partition(":")[0]
            stages = [each | hidden | {"edits": []} for each in record.get("stages", ())]
            return (
                record
                | hidden
                | {"stages": stages}
                | {"edits": [None] * len(record["edits"]), "error": error}
            )

        models = [
            structs.replace(model, failure=model.failure and model.failure.partition(":")[0])
            for model in self.manifest.models
        ]
        records = {
            cell: {n: bare(each) for n, each in own.items()} for cell, own in self.records.items()
        }
        return replace(
            self, manifest=structs.replace(self.manifest, models=models), records=records
        )

    @property
    def defender_titles(self) -> dict[str, str]:
        return {
            each.name: one_line(each.name) + (f" ({each.caveat})" if each.caveat else "")
            for each in self.manifest.defenders
        }

    @property
    def worst_case_attacks(self) -> list[str]:
        """Typos keep to no limits, so they count only where there is nothing else."""
        attacks = self.manifest.attacks
        limited = [attack for attack in attacks if not attack.typo_rates]
        return [attack.name for attack in limited or attacks]

    def sample_records(self, cell: CellEntry) -> list[Record | None]:
        """In the sample's order, with None for an example that is not yet attacked."""
        stored = self.records.get(cell.key, {})
        return [stored.get(example) for example in self.manifest.data.sample]

    @property
    def attack_titles(self) -> dict[str, str]:
        return {each.name: one_line(each.title) for each in self.manifest.attacks}
