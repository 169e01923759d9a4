"""Which columns hold the text, its pair and the label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.errors import UsageError, choices, listed_names

from .column_names import IDS, LABELS, PAIRS, TEXTS, USUAL, called, is_blank, plain_name
from .headers import HEAD_ROWS


def choose_columns(head: Sequence[dict[str, Any]], origin: str, data: DataConfig) -> list[str]:
    """The columns of the text, its pair if any, and the label, judged by the first rows."""
    present = dict.fromkeys(name for row in head for name in row)
    filled = [name for name in present if any(not is_blank(row.get(name)) for row in head)]
    for name in present:
        if name not in filled and plain_name(name) in USUAL and len(filled) < 2:
            raise UsageError(f'the column "{name}" of {origin} is empty. Fill it in.')
    if len(head) == HEAD_ROWS:  # an empty column may fill further down
        filled = [name for name in present if name in filled or plain_name(name) in USUAL]
    table = _Columns(origin, list(present))
    label = table.one("label", data.label, called(filled, *LABELS))
    others = [name for name in filled if name != label and plain_name(name) not in IDS]
    pairs = [pair for pair in PAIRS if all(called(others, name) for name in pair)]
    if data.text is None and data.text_pair is None and pairs:
        first, second = zip(*pairs, strict=True)
        texts = [
            table.one("text", None, called(others, *first)),
            table.one("text_pair", None, called(others, *second)),
        ]
        # Beside a plain "text", columns such as text_1 and text_2 are something else.
        exact = all(name.strip().lower() in (*first, *second) for name in texts)
        if exact or set(called(others, *TEXTS)) <= set(texts):
            return [*texts, label]
    pair = [table.one("text_pair", data.text_pair, [])] if data.text_pair else []
    others = [name for name in others if name not in pair]
    return [table.one("text", data.text, called(others, *TEXTS) or others), *pair, label]


@dataclass(frozen=True)
class _Columns:
    origin: str
    names: list[str]

    def one(self, role: str, configured: str | None, likely: list[str]) -> str:
        """The one column for this role: the configured one, or else the only likely one."""
        if configured in self.names:
            return configured
        if configured is not None:
            likely = called(self.names, configured.lower())
            if not likely:
                remedy = choices(configured, self.names)
                raise UsageError(
                    f'data.{role}: {self.origin} has no column "{configured}". {remedy}'
                )
        if len(likely) != 1:
            raise UsageError(
                f"cannot tell which column of {self.origin} is the {role}; it has: "
                f"{listed_names(self.names)}. Name it with --set data.{role}=COLUMN. If the file "
                """has no header, name its columns, as in --set 'data.columns=["label", "text"]'."""
            )
        return likely[0]
