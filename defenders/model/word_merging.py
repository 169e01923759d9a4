"""LOVE's reading of a text: one position for each word."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from textsiege.core.text import Text

from .tokens import Tokens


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
        fields = (text,) if isinstance(text, str) else text
        positions = _truncated(_merged(tokenizer, fields, encoding), max_length)
        spelled = tuple((at, each.spelling) for at, each in enumerate(positions) if each.spelling)
        rows.append(
            Tokens([each.id for each in positions], [each.segment for each in positions], spelled)
        )
    return rows


def _merged(tokenizer: Any, fields: tuple[str, ...], encoding: Any) -> list[_Position]:
    ids, segments, offsets = encoding.ids, encoding.type_ids, encoding.offsets
    owners = list(zip(encoding.sequence_ids, encoding.word_ids, strict=True))
    unknown, unknown_text = tokenizer.unk_token_id, tokenizer.unk_token
    positions = []
    for (field, _), group in groupby(range(len(ids)), key=owners.__getitem__):
        pieces = list(group)
        first, last = pieces[0], pieces[-1]
        word = ""
        if field is not None and (first != last or ids[first] == unknown):
            word = fields[field][offsets[first][0] : offsets[last][1]].strip()
        if word and word != unknown_text:
            positions.append(_Position(unknown, segments[first], field, word.lower()))
        else:
            positions += [_Position(ids[at], segments[at], field) for at in pieces]
    return positions


def _truncated(positions: list[_Position], max_length: int) -> list[_Position]:
    """Drop words from the end of the longer text, and keep every special token."""
    if len(positions) <= max_length:
        return positions
    by_field = [[at for at, each in enumerate(positions) if each.field == f] for f in (0, 1)]
    dropped = {max(by_field, key=len).pop() for _ in range(len(positions) - max_length)}
    return [each for at, each in enumerate(positions) if at not in dropped]
