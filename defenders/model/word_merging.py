"""LOVE's reading of a text: one position for each word."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from textsiege.core.text import Text, fields_of
from textsiege.defenders.model.tokens import Tokens


class _Position(NamedTuple):
    id: int
    segment: int
    field: int | None  # which text of a pair; None for a special token
    spelling: str | None = None


def tokenise_whole_words(tokenizer: Any, texts: Sequence[Text], max_length: int) -> list[Tokens]:
    """Merge each unknown or many-piece word into one position, and only then truncate."""
    encodings = tokenizer(list(texts), verbose=False).encodings
    rows = []
    for text, encoding in zip(texts, encodings, strict=True):
        fields = fields_of(text)
        positions = _truncated(_merged(tokenizer, fields, encoding), max_length)
        ids = [position.id for position in positions]
        segments = [position.segment for position in positions]
        spelled = tuple(
            (index, position.spelling)
            for index, position in enumerate(positions)
            if position.spelling
        )
        rows.append(Tokens(ids, segments, spelled))
    return rows


def _merged(tokenizer: Any, fields: tuple[str, ...], encoding: Any) -> list[_Position]:
    ids = encoding.ids
    segments = encoding.type_ids
    offsets = encoding.offsets
    owners = list(zip(encoding.sequence_ids, encoding.word_ids, strict=True))
    unknown = tokenizer.unk_token_id
    unknown_text = tokenizer.unk_token
    positions = []
    for (field, _), group in groupby(range(len(ids)), key=owners.__getitem__):
        pieces = list(group)
        first = pieces[0]
        last = pieces[-1]
        word = ""
        if field is not None and (first != last or ids[first] == unknown):
            word = fields[field][offsets[first][0] : offsets[last][1]].strip()
        if word and word != unknown_text:
            positions.append(_Position(unknown, segments[first], field, word.lower()))
        else:
            positions += [_Position(ids[piece], segments[piece], field) for piece in pieces]
    return positions


def _truncated(positions: list[_Position], max_length: int) -> list[_Position]:
    """Drop words from the end of the longer text, and keep every special token."""
    if len(positions) <= max_length:
        return positions
    by_field = [
        [index for index, position in enumerate(positions) if position.field == field]
        for field in (0, 1)
    ]
    dropped = {max(by_field, key=len).pop() for _ in range(len(positions) - max_length)}
    return [position for index, position in enumerate(positions) if index not in dropped]
