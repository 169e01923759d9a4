"""All that a report is made from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import structs

from textsiege.core.task import Task
from textsiege.core.text import one_line
from textsiege.reports.manifest import CellEntry, Manifest, ModelEntry

if TYPE_CHECKING:
    import pandas as pd

WORST_CASE = "worst-case"
OUTCOMES = ("skipped", "success", "failed", "error")
MAX_ERROR_SHARE = 0.01
EDIT_BUDGETS = {"aua_1": 1, "aua_2": 2, "aua_3": 3}  # in words, by their columns

Record = dict[str, Any]


def successes_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    """A record's successes, each as a full record. A suite can have one at each level."""
    attempts = [record | stage for stage in record.get("stages") or [{}]]
    return [attempt for attempt in attempts if attempt["outcome"] == "success"]


def clean_answer(record: Record) -> Any:
    """The answer to its original text, which a success had right."""
    return record["label"] if record["outcome"] == "success" else record["prediction"]


def final_label(record: Record) -> Any:
    """The right answer to the record's last text."""
    moved = record.get("adversarial_label")
    return record["label"] if moved is None else moved


def withstands(record: Record, budget: int | None = None) -> bool:
    """Whether the example stands, if only successes that change at most `budget` words count."""
    if record["outcome"] != "success" or budget is None:
        return record["outcome"] == "failed"
    if any(stage["outcome"] == "error" for stage in record.get("stages") or ()):
        return False
    return all(len(success["edits"]) > budget for success in successes_of(record))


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
    # By cell, on a board of several runs, since those may number their classes differently.
    cell_tasks: dict[str, Task] = field(default_factory=dict)
    setups: dict[str, str] = field(default_factory=dict)  # there too: `Origin.setup`, by defender
    place: int = 0  # of a result file's row, among the defenders of its run
    unranked: frozenset[str] = frozenset()  # the defenders that the plots mark as such

    @property
    def has_texts(self) -> bool:
        records = (record for cell in self.records.values() for record in cell.values())
        return all(record["text"] is not None for record in records)

    @cached_property
    def task(self) -> Task:
        return self.manifest.task

    def task_of(self, cell: CellEntry) -> Task:
        return self.cell_tasks.get(cell.key, self.task)

    def without_texts(self) -> "RunData":
        """A copy with no texts. An error's message may quote one, so only its type is kept."""

        def error_type(message: str | None) -> str | None:
            return None if message is None else message.partition(":")[0]

        def bare(record: dict[str, Any]) -> dict[str, Any]:
            hidden = dict.fromkeys(
                ("text", "text_pair", "adversarial", "marked", "adversarial_links")
            )
            error = error_type(record.get("error"))
            stages = list(map(bare, record.get("stages", ())))
            edits = range(len(record["edits"]))  # only their number
            return record | hidden | {"stages": stages, "edits": edits, "error": error}

        models = [
            structs.replace(model, failure=error_type(model.failure))
            for model in self.manifest.models
        ]
        records = {
            cell: {example: bare(record) for example, record in by_example.items()}
            for cell, by_example in self.records.items()
        }
        return replace(
            self, manifest=structs.replace(self.manifest, models=models), records=records
        )

    @property
    def defender_titles(self) -> dict[str, str]:
        return {
            entry.name: one_line(entry.name) + (f" ({entry.caveat})" if entry.caveat else "")
            for entry in self.manifest.defenders
        }

    @property
    def worst_case_attacks(self) -> list[str]:
        """The attacks in the worst case. Typos keep to no limits, so they count only if alone."""
        attacks = self.manifest.attacks
        limited = [attack for attack in attacks if not attack.typo_rates]
        return [attack.name for attack in limited or attacks]

    def attacks_in(self, attack: str) -> list[str]:
        """The attacks that a column of the table stands for."""
        return self.worst_case_attacks if attack == WORST_CASE else [attack]

    def sample_records(self, cell: CellEntry) -> list[Record | None]:
        """A cell's records in the sample's order, with None for an example not yet attacked."""
        stored = self.records.get(cell.key, {})
        return [stored.get(example) for example in self.manifest.data.sample]

    def why_no_figure(self, cell: CellEntry) -> str | None:
        """The flag of a cell whose failures show nothing, as its attack was idle or blind."""
        attack = self.manifest.attack(cell.attack)
        models = self.manifest.models_of(cell.defender)
        model = next(model for model in models if model.seed == cell.seed)
        records = filter(None, self.sample_records(cell))
        searched = [record for record in records if record["outcome"] in ("success", "failed")]
        has_labels = self.profiles.get(model.predictions, {}).get("labels_only")
        if attack.follows_scores and has_labels and any(r["outcome"] == "failed" for r in searched):
            return "no-scores"
        is_idle = 2 * sum(bool(record.get("no_candidates")) for record in searched) > len(searched)
        misses_words = attack.misses_most_words and not attack.is_suite  # it edits characters too
        return "no-edits" if is_idle or misses_words else None

    def has_figure(self, model: ModelEntry, attack: str) -> bool:
        """Whether some attack behind this column of the table gives one."""
        cells = (c for c in self.manifest.cells_of(model) if c.attack in self.attacks_in(attack))
        return not all(map(self.why_no_figure, cells))

    def right_in_sample(self, model: ModelEntry) -> set[str]:
        """The ids of the sample's examples whose clean text the model answers rightly."""
        predictions = self.predictions[model.predictions]
        right = predictions.loc[predictions["right"], "example"]
        return set(right[right.isin(self.manifest.data.sample)])

    @property
    def attack_titles(self) -> dict[str, str]:
        return {attack.name: one_line(attack.title) for attack in self.manifest.attacks}
