"""Prodigy's exports, where `answer` accepts, rejects or ignores the label that was proposed."""

from collections.abc import Callable, Sequence
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import called, is_blank
from textsiege.bench.data.label_forms import label_key
from textsiege.bench.data.remedies import labels_option, option
from textsiege.bench.data.table import Position, place_of
from textsiege.core.errors import UsageError

VERDICTS = ("accept", "reject", "ignore")


class Verdicts:
    """Watches a table's rows for labels that their annotator did not accept."""

    def __init__(self, origin: str, present: Sequence[str], label_column: str) -> None:
        self.origin = origin
        self.column = next((name for name in called(present, "answer") if name != label_column), "")
        self.proposed: dict[str, str] = {}  # the first two labels, by their keys
        self.first_of_verdict: dict[str, Position] = {}

    def note(self, position: Position, row: dict[str, Any], label: str) -> None:
        if not self.column or is_blank(row.get(self.column)):
            return
        verdict = str(row[self.column]).strip().lower()
        if verdict not in VERDICTS:
            self.column = ""  # it holds answers of another kind, as to questions
            return
        self.first_of_verdict.setdefault(verdict, position)
        if len(self.proposed) < 2:
            self.proposed.setdefault(label_key(label), label)

    def check(self, data: DataConfig, classes: Sequence[str], warn: Callable[[str], None]) -> None:
        """`classes` are those of the model, if known, and only order the remedy's labels."""
        unaccepted = [verdict for verdict in self.first_of_verdict if verdict != "accept"]
        if not (self.column and unaccepted):
            return
        place = place_of(self.origin, self.first_of_verdict[unaccepted[0]])
        cause = f'{place} has "{unaccepted[0]}" as "{self.column}", so its label is not confirmed.'
        if len(self.proposed) == 1 and "reject" in unaccepted:
            raise UsageError(f"{cause} {self._as_labels(classes)}")
        remedy = f'Keep only the rows whose "{self.column}" is "accept".'
        if data.label is None:
            raise UsageError(
                f"{cause} {remedy} If that column is about something else, name the labels' "
                "column as data.label."
            )
        warn(f"{cause} If that column judges the labels: {remedy}")

    def _as_labels(self, classes: Sequence[str]) -> str:
        [(key, proposed)] = self.proposed.items()
        is_first = len(classes) == 2 and label_key(classes[0]) == key
        options = [
            option("label", self.column),
            labels_option("ignore_labels", ["ignore"]),
            labels_option("labels", ["accept", "reject"] if is_first else ["reject", "accept"]),
        ]
        return (
            f'Every row proposes "{proposed}", so take the answers as the labels, listed in the '
            f'order of the classes with "accept" for "{proposed}": {" ".join(options)}.'
        )
