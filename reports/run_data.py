"""All that a report is made from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .plain_text import one_line

if TYPE_CHECKING:
    import pandas as pd

WORST_CASE = "worst-case"


@dataclass(frozen=True)
class RunData:
    """The contents of a run folder, as docs/run-folder.md describes them."""

    manifest: dict[str, Any]
    records: dict[str, dict[str, dict[str, Any]]]  # by cell, then by example
    # By the key that the manifest gives: example, label and prediction, which is -1 for an error.
    predictions: dict[str, "pd.DataFrame"]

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
    def attack_titles(self) -> dict[str, str]:
        return {each["name"]: one_line(each["title"]) for each in self.manifest["attacks"]}
