"""Which columns hold the text, its pair and the label."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.column_names import (
    IDS,
    LABELS,
    PAIRS,
    TEXTS,
    USUAL,
    called,
    columns_named,
    is_blank,
    is_unnamed,
    plain_name,
)
from textsiege.bench.data.headers import HEAD_ROWS
from textsiege.bench.data.remedies import option
from textsiege.core.errors import UsageError, choices, listed_names

MIN_SENTENCE_WORDS = 3


def choose_columns(head: Sequence[dict[str, Any]], origin: str, data: DataConfig) -> list[str]:
    """The columns of the text, its pair if any, and the label, judged by the first rows."""
    present = dict.fromkeys(name for row in head for name in row)
    filled = [name for name in present if any(not is_blank(row.get(name)) for row in head)]
    for name in present:
        is_the_text = plain_name(name) == "text" and not data.text and len(head) < HEAD_ROWS
        is_needed = len(filled) < 2 or (is_the_text and not _has_sentences(head, filled))
        if name not in filled and plain_name(name) in USUAL and is_needed:
            raise UsageError(f'the column "{name}" of {origin} is empty. Fill it in.')
    if len(head) == HEAD_ROWS:  # an empty column may fill further down
        filled = [name for name in present if name in filled or plain_name(name) in USUAL]
    table = _Columns(origin, list(present))
    label = table.one("label", data.label, called(filled, *LABELS))
    others = [name for name in filled if name != label and plain_name(name) not in IDS]
    others = [name for name in others if not is_unnamed(name)] or others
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


def warn_of_second_texts(
    head: Sequence[dict[str, Any]], columns: list[str], origin: str, warn: Callable[[str], None]
) -> None:
    """A pair whose second column has an unusual name would be scored on half of its input."""
    if len(columns) > 2:
        return
    for name in dict.fromkeys(name for row in head for name in row):
        if name and name not in columns and _has_sentences(head, [name]):
            warn(
                f'{origin}: the column "{name}" also holds sentences, and is not read. If it '
                f'makes a pair with "{columns[0]}", add {option("text_pair", name)}.'
            )


def _has_sentences(head: Sequence[dict[str, Any]], names: Sequence[str]) -> bool:
    """Whether one of these columns holds sentences in most rows, and not the same one in all."""
    for name in names:
        sentences = [row[name] for row in head if _is_sentence(row.get(name))]
        if 2 * len(sentences) >= len(head) and len(set(sentences)) >= min(2, len(head)):
            return True
    return False


def _is_sentence(cell: Any) -> bool:
    if not isinstance(cell, str):
        return False
    words = cell[:200].split()
    with_letters = [word for word in words if word.lstrip("\"'(")[:1].isalpha()]
    # A date such as "Mon Apr 06 22:19:45 PDT 2009" is half numbers. Chinese has no spaces.
    is_prose = len(with_letters) >= MIN_SENTENCE_WORDS and 2 * len(with_letters) > len(words)
    return is_prose or bool(re.search(r"[\u0e00-\u0e7f\u3040-\u9fff]{6}", cell[:200]))


@dataclass(frozen=True)
class _Columns:
    origin: str
    names: list[str]

    def one(self, role: str, configured: str | None, likely: list[str]) -> str:
        """The one column for this role: the configured one, or else the only likely one."""
        if configured is not None:
            likely = columns_named(self.names, configured)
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
