"""Choose the columns of the text, its pair and the label."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from textsiege.core.errors import UsageError, choices, listed_names
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.headers import COLUMNS_HINT
from textsiege.tasks.data.table import (
    HEAD_ROWS,
    LABELS,
    PAIRS,
    TEXTS,
    UNNAMED,
    USUAL_NAMES,
    Cells,
    Warn,
    find_columns,
    is_blank,
    plain_name,
    select_columns,
    set_option,
)

INDEX_NAMES = ("", "#", "id", "idx", "index", "indexlevel0", "unnamed0", "no", "row")
MIN_SENTENCE_WORDS = 3


def choose_columns(
    head: Sequence[Cells], extra: Iterable[str], origin: str, data: DataConfig, warn: Warn
) -> list[str]:
    """The text, its pair if any, and the label. The `extra` columns have another use."""
    every = list(dict.fromkeys(name for row in head for name in row))
    in_use = {data.text, data.text_pair, data.label, *find_columns(every, "text_pair", *LABELS)}
    reserved = set(extra) - in_use
    present = [name for name in every if name not in reserved]

    def choose(role: str, configured: str | None, likely: list[str]) -> str:
        if configured is not None and not (likely := select_columns(present, configured)):
            hint = choices(configured, present)
            message = f'data.{role}: {origin} has no column "{configured}". {hint}'
            raise UsageError(message, code="no-such-column")
        if len(likely) != 1:
            raise UsageError(
                f"cannot tell which column of {origin} is the {role}; it has: "
                f"{listed_names(present)}. Name it with --set data.{role}=COLUMN. If the file has "
                f"no header, name its columns, {COLUMNS_HINT}.",
                code="ambiguous-column",
            )
        return likely[0]

    filled = _filled_columns(head, present, origin, data)
    label = choose("label", data.label, find_columns(filled, *LABELS))
    others = [name for name in filled if name != label and plain_name(name) not in INDEX_NAMES]
    others = [name for name in others if not name.startswith(UNNAMED)] or others
    pairs = [pair for pair in PAIRS if all(find_columns(others, name) for name in pair)]
    if data.text is None and data.text_pair is None and pairs:
        first, second = zip(*pairs, strict=True)
        texts = [
            choose("text", None, find_columns(others, *first)),
            choose("text_pair", None, find_columns(others, *second)),
        ]
        # Beside a plain "text", columns such as text_1 and text_2 are something else.
        are_exact = all(name.strip().lower() in (*first, *second) for name in texts)
        if are_exact or set(find_columns(others, *TEXTS)) <= set(texts):
            return [*texts, label]
    pair = [choose("text_pair", data.text_pair, [])] if data.text_pair else []
    others = [name for name in others if name not in pair]
    text = choose("text", data.text, find_columns(others, *TEXTS) or others)
    # A pair whose second column has an unusual name would be scored on half of its input.
    for name in () if pair else present:
        if name not in ("", text, label) and _holds_sentences(head, name):
            warn(
                f'{origin}: the column "{name}" also holds sentences, and is not read. If it '
                f'makes a pair with "{text}", add {set_option("text_pair", name)}.'
            )
    return [text, *pair, label]


def _filled_columns(
    head: Sequence[Cells], present: list[str], origin: str, data: DataConfig
) -> list[str]:
    filled = [name for name in present if any(not is_blank(row.get(name)) for row in head)]
    empty = [name for name in present if name not in filled and plain_name(name) in USUAL_NAMES]
    is_whole_file = len(head) < HEAD_ROWS  # otherwise an empty column may fill further down
    for name in empty:
        is_the_text = plain_name(name) == "text" and not data.text and is_whole_file
        if len(filled) < 2 or (is_the_text and not any(_holds_sentences(head, n) for n in filled)):
            message = f'the column "{name}" of {origin} is empty. Fill it in.'
            raise UsageError(message, code="empty-column")
    return filled if is_whole_file else [name for name in present if name in filled + empty]


def _holds_sentences(head: Sequence[Cells], column: str) -> bool:
    """Whether most rows have a sentence in the column, and not all the same one."""
    sentences = [row[column] for row in head if _is_sentence(row.get(column))]
    return 2 * len(sentences) >= len(head) and len(set(sentences)) >= min(2, len(head))


def _is_sentence(cell: Any) -> bool:
    if not isinstance(cell, str):
        return False
    words = cell[:200].split()
    with_letters = [word for word in words if word.lstrip("\"'(")[:1].isalpha()]
    # A date such as "Mon Apr 06 22:19:45 PDT 2009" is half numbers. Chinese has no spaces.
    is_prose = len(with_letters) >= MIN_SENTENCE_WORDS and 2 * len(with_letters) > len(words)
    return is_prose or bool(re.search(r"[\u0e00-\u0e7f\u3040-\u9fff]{6}", cell[:200]))
