"""All that a report is made from."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from textsiege.core.text import one_line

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

    manifest: dict[str, Any]
    records: dict[str, dict[str, dict[str, Any]]]  # by cell, then by example
    # By the key that the manifest gives: example, label and prediction, which is -1 for an error.
    predictions: dict[str, "pd.DataFrame"]
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the same keys
    certificates: dict[str, dict[str, Any]] = field(default_factory=dict)  # by key, then example
    test_sets: dict[str, "pd.DataFrame"] = field(default_factory=dict)  # more predictions, by key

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
            model | {"failure": model["failure"].partition(":")[0]} if "failure" in model else model
            for model in self.manifest["models"]
        ]
        records = {
            cell: {n: bare(each) for n, each in own.items()} for cell, own in self.records.items()
        }
        return replace(self, manifest=self.manifest | {"models": models}, records=records)

    @property
    def precision(self) -> str:
        return self.manifest["config"].get("precision", "float32")

    @property
    def defender_titles(self) -> dict[str, str]:
        return {
            each["name"]: one_line(each["name"])
            + (f" ({each['caveat']})" if each["caveat"] else "")
            for each in self.manifest["defenders"]
        }

    @property
    def attack_settings(self) -> dict[str, dict[str, Any]]:
        return {each["name"]: each["settings"] for each in self.manifest["attacks"]}

    @property
    def worst_case_attacks(self) -> list[str]:
        """Typos keep to no limits, so they count only where there is nothing else."""
        settings = self.attack_settings
        return [name for name in settings if "typos" not in settings[name]] or list(settings)

    @property
    def attack_titles(self) -> dict[str, str]:
        return {each["name"]: one_line(each["title"]) for each in self.manifest["attacks"]}
