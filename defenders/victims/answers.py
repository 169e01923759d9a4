"""Read what a user's function returns as a row of scores for each text."""

import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from textsiege.core.text import Text

ALL_SCORES = "Give a row of probabilities or logits for each text, with a column for each class"
_UNNAMED = re.compile(r"LABEL_(\d+)")  # as transformers calls a class that has no name


class ContractError(ValueError):
    """A plug-in's answer has the wrong form."""


class AmbiguousAnswer(ContractError):
    """An answer that can be read in several ways. One on any text discredits the function."""


def giving_tables(
    function: Callable[[list[Text]], Any], classes: Sequence[str], positive: str | None = None
) -> Callable[[list[Text]], Any]:
    """The function, with named scores and single probabilities turned into rows over `classes`.

    Any other answer passes as it is. A detector need only give the chance of its `positive` class.
    """
    folded = [name.casefold() for name in classes]
    flagged = (
        folded.index(positive.casefold()) if positive and positive.casefold() in folded else None
    )

    are_chances = True  # until the probes show logits, of which some rows lie between 0 and 1

    def scores(texts: list[Text]) -> Any:
        nonlocal are_chances
        count = len(texts)
        answer = function(texts)
        if isinstance(answer, list | tuple) and len(answer) == count and _named_scores(answer[0]):
            named = list(map(_named_scores, answer))
            if all(named):
                are_chances &= all(0 <= score <= 1 for pairs in named for _, score in pairs)
                alone = flagged if are_chances else None
                return [
                    _detected(pairs, classes, alone) or _row_of(pairs, classes) for pairs in named
                ]
        return _with_other_class(answer, count, classes, flagged)

    return scores


def names_its_classes(answer: Any) -> bool:
    """Whether an answer's scores come with real names, so that their order does not matter."""
    pairs = _named_scores(answer[0]) if isinstance(answer, list | tuple) else []
    return bool(pairs) and not _UNNAMED.fullmatch(pairs[0][0])


def refuse_numbered_pairs(answer: Any) -> None:
    """Refuse rows like (1, 0.93), which would pass for two logits."""
    if not isinstance(answer, list | tuple) or not all(_is_pair(row, Integral) for row in answer):
        return
    labels, scores = zip(*answer, strict=True)
    is_confidence = all(not isinstance(score, Integral) and 0 < score <= 1 for score in scores)
    # A count beside a fixed threshold is a fair pair of scores.
    if is_confidence and len(set(labels)) > 1 and (len(set(scores)) > 1 or scores[0] > 0.5):
        raise AmbiguousAnswer(
            f"it gave pairs like {tuple(answer[0])}, which may be a label and its score. "
            f"{ALL_SCORES}, all as floats"
        )


def _is_pair(value: Any, label_type: type) -> bool:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        return False
    return isinstance(value[0], label_type) and isinstance(value[1], Real)


def _named_scores(row: Any) -> list[tuple[str, float]]:
    """One text's (label, score) pairs, or nothing if its answer is in another form."""
    if isinstance(row, Mapping):
        items = [(row["label"], row["score"])] if {"label", "score"} <= {*row} else row.items()
        pairs = [(str(label), score) for label, score in items]
        return pairs if all(_is_pair(pair, str) for pair in pairs) else []
    if _is_pair(row, str):
        return [tuple(row)]
    if isinstance(row, list | tuple) and row and not isinstance(row[0], Real):
        parts = list(map(_named_scores, row))
        return [pair for part in parts for pair in part] if all(parts) else []
    return []


def _detected(
    pairs: list[tuple[str, float]], classes: Sequence[str], positive: int | None
) -> list[float] | None:
    """The row that the positive class's probability alone gives, if these scores have it."""
    scores = {label.casefold(): score for label, score in pairs}
    if positive is None:
        return None
    if (chance := scores.pop(classes[positive].casefold(), None)) is None:
        return None
    rest = sum(scores.values())  # which is more exact than 1 - chance, if it is the same
    rest = rest if abs(chance + rest - 1) < 1e-6 else 1 - chance
    return [chance if n == positive else rest / (len(classes) - 1) for n in range(len(classes))]


def _row_of(pairs: list[tuple[str, float]], classes: Sequence[str]) -> list[float]:
    by_column = {_column_of(label, classes): score for label, score in pairs}
    if len(by_column) == len(classes) == len(pairs):
        return [by_column[column] for column in range(len(classes))]
    label, score = pairs[0]
    if len(pairs) > 1 or len(classes) != 2:
        raise AmbiguousAnswer(
            f"it scored {len(by_column)} of the {len(classes)} classes. Score them all, as a "
            "transformers pipeline does with top_k=None"
        )
    if not 0.5 <= score <= 1:
        raise AmbiguousAnswer(
            f'it gave "{label}" the score {score:g}, which is not the probability of the likelier '
            f"class. {ALL_SCORES}"
        )
    return [by_column.get(column, 1 - score) for column in range(2)]


def _column_of(label: str, classes: Sequence[str]) -> int:
    for names, name in ((classes, label), ([*map(str.casefold, classes)], label.casefold())):
        if name in names:
            return names.index(name)
    if (numbered := _UNNAMED.fullmatch(label)) and int(numbered[1]) < len(classes):
        return int(numbered[1])
    raise AmbiguousAnswer(
        f'it gave the label "{label}", which is none of the classes ({", ".join(classes[:20])}). '
        f"Use those names, or name the data's classes in data.labels. Or else: {ALL_SCORES.lower()}"
    )


def single_scores(answer: Any, texts: int) -> np.ndarray | None:
    """The answer as one number for each text, if that is what it is."""
    if isinstance(answer, torch.Tensor):
        answer = answer.detach().cpu()
        answer = answer.double() if answer.is_floating_point() else answer
    try:
        column = np.asarray(answer)
    except (TypeError, ValueError):
        return None
    if column.dtype.kind != "f" or column.size != texts or column.shape[1:] not in ((), (1,)):
        return None
    return column.astype(float).reshape(texts)


def _with_other_class(answer: Any, texts: int, classes: Sequence[str], positive: int | None) -> Any:
    """One probability for each text is that of the positive class, or else the second of two."""
    if (column := single_scores(answer, texts)) is None:
        return answer
    if len(classes) != 2 and positive is None:
        raise AmbiguousAnswer(f"it gave one score a text, for {len(classes)} classes. {ALL_SCORES}")
    if (column < 0).any() or (column > 1).any():
        raise AmbiguousAnswer(
            "it gave one score a text, which is not a probability. If that is the logit of "
            f'"{classes[1]}", give its sigmoid, or the row [0.0, logit]'
        )
    rows = np.tile((1 - column)[:, None] / (len(classes) - 1), len(classes))
    rows[:, 1 if positive is None else positive] = column
    return rows
