"""What a function or a server may give for one text, in one of four plain forms."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

ALL_SCORES = "Give a row of probabilities or logits for each text, with a column for each class"

# A label, one number, a row of numbers, or numbers by name. A whole number may be either of two.
Answer = str | bool | int | float | list[float] | dict[str, float]


class ContractError(ValueError):
    """An answer has the wrong form, or is no answer at all."""


class AmbiguousAnswer(ContractError):
    """An answer that can be read in several ways. One on any text discredits the victim."""


def plain_answers(returned: Any, texts: int) -> list[Answer]:
    """What a function returned for a batch, as an answer for each text."""
    if isinstance(returned, Mapping | str) or returned is None:
        raise ContractError(f"it gave {returned!r:.60}, and not a list. {ALL_SCORES}")
    rows = _listed(returned)
    if texts == 1 and isinstance(rows, Real):  # a tensor that was squeezed
        rows = [rows]
    if not isinstance(rows, list) or len(rows) != texts:
        count = f"{len(rows)} answers" if isinstance(rows, list) else f"{rows!r:.60}"
        raise ContractError(f"it gave {count} for {texts} texts. {ALL_SCORES}")
    return list(map(_plain, rows))


def refuse_numbered_pairs(returned: Any) -> None:
    """Refuse rows like (1, 0.93), which would pass for two logits."""
    if not isinstance(returned, list | tuple) or not all(_is_pair(r, Integral) for r in returned):
        return
    labels, scores = zip(*returned, strict=True)
    is_confidence = all(not isinstance(score, Integral) and 0 < score <= 1 for score in scores)
    # A count beside a fixed threshold is a fair pair of scores.
    if is_confidence and len(set(labels)) > 1 and (len(set(scores)) > 1 or scores[0] > 0.5):
        raise AmbiguousAnswer(
            f"it gave pairs like {tuple(returned[0])}, which may be a label and its score. "
            f"{ALL_SCORES}, all as floats"
        )


def _listed(value: Any) -> Any:
    """Tensors, arrays, data frames and tuples as Python's lists and numbers."""
    if isinstance(value, torch.Tensor):
        return value.tolist()
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    return list(value) if isinstance(value, tuple) else value


def _plain(row: Any) -> Answer:
    row = _listed(row)
    if isinstance(row, str | int | float):
        return row
    if isinstance(row, list):
        row = list(map(_listed, row))
        if row and all(isinstance(each, Real) for each in row):
            return list(map(float, row)) if row[1:] else float(row[0])
    if pairs := _named_scores(row):
        if len(dict(pairs)) < len(pairs):
            raise AmbiguousAnswer(f"it gave one label two scores. {ALL_SCORES}")
        return {label: float(score) for label, score in pairs}
    raise ContractError(f"it gave {row!r:.60} for a text. {ALL_SCORES}")


def _is_pair(value: Any, label_type: type) -> bool:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        return False
    return isinstance(value[0], label_type) and isinstance(value[1], Real)


def _named_scores(row: Any) -> list[tuple[str, float]]:
    """One text's (label, score) pairs, or nothing if its answer is in another form."""
    if isinstance(row, Mapping):
        items = [(row["label"], row["score"])] if {"label", "score"} <= {*row} else row.items()
        pairs = [(str(label), _listed(score)) for label, score in items]
        return pairs if all(_is_pair(pair, str) for pair in pairs) else []
    if _is_pair(row, str):
        return [tuple(row)]
    if isinstance(row, list | tuple) and row and not isinstance(row[0], Real):
        parts = list(map(_named_scores, row))
        return [pair for part in parts for pair in part] if all(parts) else []
    return []
