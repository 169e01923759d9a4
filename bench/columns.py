"""Which columns hold the text, its pair and the label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .column_names import IDS, LABELS, PAIRS, TEXTS, USUAL, is_blank, plain_name
from .config import DataConfig
from .errors import UsageError, choices, listed_names


def choose_columns(head: Sequence[dict[str, Any]], origin: str, data: DataConfig) -> list[str]:
    """The text, its pair if any, and the label, as the table's first rows name them."""
    present = dict.fromkeys(name for row in head for name in row)
    filled = dict.fromkeys(name for row in head for name in row if not is_blank(row[name]))
    table = _Columns(origin, list(present))
    for name in present.keys() - filled.keys():
        if plain_name(name) in USUAL and len(filled) < 2:
            raise UsageError(f'the column "{name}" of {origin} is empty. Fill it in.')
    label = table.one("label", data.label, [name for name in filled if plain_name(name) in LABELS])
    others = [name for name in filled if name != label and plain_name(name) not in IDS]

    def called(*names: str) -> list[str]:
        return [name for name in others if plain_name(name) in names]

    pairs = [pair for pair in PAIRS if all(map(called, pair))]
    if data.text is None and data.text_pair is None and pairs:
        first, second = zip(*pairs, strict=True)
        text = table.one("text", None, called(*first))
        return [text, table.one("text_pair", None, called(*second)), label]
    pair = [table.one("text_pair", data.text_pair, [])] if data.text_pair else []
    others = [name for name in others if name not in pair]
    return [table.one("text", data.text, called(*TEXTS) or others), *pair, label]


@dataclass(frozen=True)
class _Columns:
    origin: str
    names: list[str]

    def one(self, role: str, given: str | None, likely: list[str]) -> str:
        if given in self.names:
            return given
        if given is not None:
            likely = [name for name in self.names if plain_name(name) == plain_name(given)]
            if not likely:
                remedy = choices(given, self.names)
                raise UsageError(f'data.{role}: {self.origin} has no column "{given}". {remedy}')
        if len(likely) != 1:
            raise UsageError(
                f"cannot tell which column of {self.origin} is the {role}; it has: "
                f"{listed_names(self.names)}. Name it with --set data.{role}=COLUMN. If the file "
                """has no header, name its columns, as in --set 'data.columns=["label", "text"]'."""
            )
        return likely[0]
