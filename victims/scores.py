"""What a function or a server may give for one text, in one of four plain forms."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import torch

from textsiege.victims.settings import BlackBox, ScoreKind

ALL_SCORES = "Give a row of probabilities or logits for each text, with a column for each class"

# A label, one number, a row of numbers, or numbers by name. A whole number may be either of two.
RawOutput = str | bool | int | float | list[float] | dict[str, float]


class ContractError(ValueError):
    """An answer has the wrong form, or is no answer at all."""


class AmbiguousAnswer(ContractError):
    """An answer that can be read in several ways. One on any text discredits the victim."""


def plain_answers(returned: Any, texts: int) -> list[RawOutput]:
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


def _plain(row: Any) -> RawOutput:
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


SMALLEST_PROBABILITY = 1e-300
ROUNDED_SUM = 0.11  # how far from 1 probabilities with one decimal may sum
LARGEST_LOGIT = 25  # of scores that are never negative; a larger one may be a percentage
_UNNAMED = re.compile(r"LABEL_(\d+)")  # as transformers calls a class that has no name
_SHOWN = {
    "independent": "a probability for each label",
    "independent logits": "a logit for each label",
    "shares": "shares of their sum",
}

Kind = ScoreKind | Literal["labels", "independent logits", "shares"]
Columns = list[int | None]  # for each class, which of an answer's numbers is its own


@dataclass(frozen=True)
class ScoreReader:
    names: list[list[str]]  # what each class may be called
    positive: int | None = None  # of a detector
    outputs: list[str] | None = None  # the names of a row's numbers, if the victim has its own
    columns: list[int] | None = None  # each class's place in a row; under 0 for none of them
    kind: Kind = "logits"
    width: int | None = None  # of its rows
    negatives: Sequence[str] = ()  # further labels that mean "not flagged"
    gives_scores: bool = True  # False if its numbers, too, are only ever 0 or 1

    def fitted(self, answers: Sequence[RawOutput], settings: BlackBox) -> Self:
        """The reader for a victim that gave these answers to clean texts."""
        reader = replace(self, negatives=settings.negatives or self._other_class(answers))
        if not settings.scores and all(isinstance(each, str | int) for each in answers):
            return replace(reader, kind="labels", gives_scores=False)
        rows = [_numbers(each) for each in answers if not isinstance(each, str)]
        rows = [row for row in rows if math.isfinite(max(row, default=math.nan))]
        if not rows:
            return replace(reader, kind="labels", gives_scores=False)
        values = {value for row in rows for value in row}
        kind: Kind = settings.scores or self._only_reading(rows, answers)
        if kind == "independent" and min(values) < 0:
            kind = "independent logits"
        widths = Counter(len(each) for each in answers if isinstance(each, list))
        return replace(
            reader,
            kind=kind,
            width=max(widths, key=widths.__getitem__, default=None),
            gives_scores=not any(values <= {0, end} for end in (1, 100, -math.inf)),
        )

    def logits(self, answer: RawOutput) -> list[float]:
        """Raises ContractError if it is no answer."""
        is_number = isinstance(answer, int) and self.kind != "labels"
        if isinstance(answer, str | int) and not is_number:
            found = self._class_of(answer)
            return [_log(each == found) for each in range(len(self.names))]
        values, columns = self._by_class(answer)
        if not math.isfinite(max(values)) or any(map(math.isnan, values)):
            raise ContractError("it gave scores that are not finite")
        if self.kind in ("logits", "independent logits"):
            return self._of_logits([max(each, _log(0)) for each in values], columns)
        whole = {"percentages": 100, "shares": sum(values)}.get(self.kind, 1)
        if not (min(values) >= 0 and whole > 0 and max(values) <= 1.001 * whole):
            raise ContractError(
                f"it gave {values!r:.60}, and its scores are read as {self._shown_kind}. If they "
                "are something else, say so with the key `scores`"
            )
        return self._of_chances([min(1.0, each / whole) for each in values], columns)

    def reading(self, answer: RawOutput) -> str:
        """How it reads answers like this one, for the user to check."""
        first_names = [names[0] for names in self.names]
        if self.kind == "labels":
            rest = f' "{", ".join(self.negatives)}" means not flagged' if self.negatives else ""
            return "it gives only labels" + (f", and{rest}" if rest else "")
        if isinstance(answer, int | float):
            where = f'one number, for "{first_names[self._sole_class]}"'
        elif isinstance(answer, dict) and self._is_named(answer):
            where = "by name"
        else:
            where = f"in this order: {', '.join((self.outputs or first_names)[:20])}"
        only = "" if self.gives_scores else ", but they are only ever all or nothing"
        return f"its scores are read as {self._shown_kind} ({where}){only}"

    def names_its_classes(self, answer: RawOutput) -> bool:
        """Whether it is read without regard to the order of any outputs."""
        if isinstance(answer, dict):
            return self._is_named(answer)
        if isinstance(answer, list):
            return False
        if self.kind == "labels":
            return self._named(answer) is not None or self.positive is not None
        return self.positive is not None

    @property
    def _shown_kind(self) -> str:
        return _SHOWN.get(self.kind, self.kind)

    @property
    def _sole_class(self) -> int:
        return 1 if self.positive is None else self.positive

    def _only_reading(self, rows: list[list[float]], answers: Sequence[RawOutput]) -> Kind:
        lowest, highest = min(map(min, rows)), max(map(max, rows))
        is_named = all(isinstance(each, dict) for each in answers)
        if all(len(row) == 1 for row in rows):
            if lowest >= 0 and highest <= 1:
                return "probabilities"
        elif lowest < 0:
            labels = next((each for each in answers if isinstance(each, dict)), {})
            # Several labels with none for the negatives may each have a sigmoid.
            if len(labels) < 3 or {*map(self._named, labels)} != {self.positive, None}:
                return "logits"
        elif all(abs(sum(row) - 1) < ROUNDED_SUM for row in rows):
            return "probabilities"
        elif all(abs(sum(row) / 100 - 1) < ROUNDED_SUM for row in rows):
            return "percentages"
        elif highest > 1 and len({*map(tuple, rows)}) > 1 and _have_one_sum(rows):
            return "shares"  # such as votes
        elif is_named and highest <= 1:
            return "independent"
        elif self.positive is None or 1 < highest <= LARGEST_LOGIT or highest > 100:
            return "logits"  # without a threshold, every reading gives the same class
        odd = min(rows, key=min) if lowest < 0 else max(rows, key=max)
        raise AmbiguousAnswer(
            f"its scores, such as {[round(each, 4) for each in odd[:6]]}, can be read in "
            'several ways. Give it the key `scores`: "independent" (a sigmoid for each label), '
            '"percentages", "logits" or "probabilities"'
        )

    def _other_class(self, answers: Sequence[RawOutput]) -> list[str]:
        """A detector may have its own word for the rest, if it uses none of the data's."""
        tops = (each for each in answers if isinstance(each, dict) and len(each) == 1)
        words = [*answers, *(next(iter(each)) for each in tops if self._is_named(each))]
        labels = Counter(each.casefold() for each in words if isinstance(each, str))
        if {*map(self._named, labels)} != {self.positive, None} or self.outputs:
            return []
        unknown = (label for label in labels if self._named(label) is None)
        return [max(unknown, key=labels.__getitem__)] if self.positive is not None else []

    def _named(self, label: object) -> int | None:
        for spelt in (str, str.casefold):
            for number, names in enumerate(self.names):
                if spelt(str(label)) in map(spelt, names):
                    return number
        return None

    def _is_named(self, answer: dict[str, float]) -> bool:
        return not all(_UNNAMED.fullmatch(each) and self._named(each) is None for each in answer)

    def _class_of(self, label: str | int) -> int:
        if not self.outputs and (named := self._named(label)) is not None:
            return named
        negative = int(self.positive == 0)
        if self.positive is not None and isinstance(label, bool):
            return self.positive if label else negative
        if self.positive is not None and str(label).casefold() in map(str.casefold, self.negatives):
            return negative
        outputs = self.outputs or [str(number) for number in range(len(self.names))]
        written = str(int(label)) if isinstance(label, int) and not self.outputs else str(label)
        if written in outputs:
            columns = self.columns or list(range(len(self.names)))
            output = outputs.index(written)
            return columns.index(output) if output in columns else negative
        fix = "Name the data's classes alike, in data.labels"
        if isinstance(label, int):
            fix = "If it is a score, say of what kind with the key `scores`"
        elif self.positive is not None:
            fix = (
                'If it means "not flagged", list it under the key `negatives`. If it means '
                '"flagged", have a function give True for it, or end a server\'s `response` with '
                "== 'LABEL'"
            )
        raise ContractError(f"it gave the label {label!r:.60}, which is none of the classes. {fix}")

    def _by_class(self, answer: RawOutput) -> tuple[list[float], Columns]:
        classes = range(len(self.names))
        if isinstance(answer, dict) and self._is_named(answer):
            return self._by_name(answer)
        if isinstance(answer, dict):
            numbered = {int(label[6:]): score for label, score in answer.items()}
            if sorted(numbered) != list(range(max(2, len(numbered)))):
                return self._one_of_two(answer, self._class_of(next(iter(numbered))))
            answer = [numbered[number] for number in sorted(numbered)]
        if isinstance(answer, list):
            width = self.width or len(self.outputs or self.names)
            if len(answer) != width or (self.columns is None and width != len(classes)):
                raise ContractError(
                    f"it gave {len(answer)} scores for a text, and there are {len(classes)} "
                    f"classes. {ALL_SCORES}"
                )
            return answer, [None if each < 0 else each for each in self.columns or classes]
        if len(classes) != 2 and self.positive is None:
            raise AmbiguousAnswer(
                f"it gave one score a text, for {len(classes)} classes. {ALL_SCORES}"
            )
        own = self.columns.index(1) if self.columns else self._sole_class
        return [float(answer)], [0 if each == own else None for each in classes]

    def _by_name(self, answer: dict[str, float]) -> tuple[list[float], Columns]:
        places = {self._named(label): place for place, label in enumerate(answer)}
        columns = [places.get(number) for number in range(len(self.names))]
        if self.positive is not None and self.positive in places:
            return list(answer.values()), columns
        if len(answer) == 1 and next(iter(answer)).casefold() in map(str.casefold, self.negatives):
            return self._one_of_two(answer, int(self.positive == 0))
        if None in places:
            label = list(answer)[places[None]]
            raise AmbiguousAnswer(
                f"it gave the label {label!r:.60}, which is none of the classes "
                f"({', '.join(names[0] for names in self.names[:20])}). Use those names, or name "
                f"the data's classes in data.labels. Or else: {ALL_SCORES.lower()}"
            )
        if None in columns:
            return self._one_of_two(answer, columns.index(0))
        return list(answer.values()), columns

    def _one_of_two(self, answer: dict[str, float], own: int) -> tuple[list[float], Columns]:
        """The likelier class with its probability, as a pipeline gives by default."""
        if len(answer) > 1 or len(self.names) != 2:
            raise AmbiguousAnswer(
                f"it scored {len(answer)} of the {len(self.names)} classes. Score them all, as a "
                "transformers pipeline does with top_k=None"
            )
        [(label, score)] = answer.items()
        whole = 100 if self.kind == "percentages" else 1
        if "logits" in self.kind or not whole / 2 <= score <= whole:
            raise AmbiguousAnswer(
                f'it gave "{label}" the score {score:g}, which is not the probability of the '
                f"likelier class. {ALL_SCORES}"
            )
        return [score, whole - score], [0, 1] if own == 0 else [1, 0]

    def _of_logits(self, values: list[float], columns: Columns) -> list[float]:
        is_whole = None not in columns and len(values) == len(columns)
        if is_whole and (self.kind == "logits" or self.positive is None):
            return [values[column] for column in columns if column is not None]
        own = self._own_class(columns)
        others = [value for place, value in enumerate(values) if place != columns[own]]
        rest = float(np.logaddexp.reduce(others)) if others and self.kind == "logits" else 0.0
        return _row(own, values[columns[own] or 0], rest, len(columns))

    def _of_chances(self, chances: list[float], columns: Columns) -> list[float]:
        is_whole = None not in columns and len(chances) == len(columns)
        sums_to_one = abs(sum(chances) - 1) < 1e-6
        if is_whole and (sums_to_one or self.positive is None):
            return [_log(chances[column]) for column in columns if column is not None]
        # A threshold applies to the number that the victim gave, whatever the others add up to.
        own = self._own_class(columns)
        chance = chances[columns[own] or 0]
        others = sum(each for place, each in enumerate(chances) if place != columns[own])
        rest = others if sums_to_one else 1 - chance  # the first is more exact near 1
        return _row(own, _log(chance), _log(rest), len(columns))

    def _own_class(self, columns: Columns) -> int:
        return columns.index(0) if self.positive is None else self.positive


def _numbers(answer: RawOutput) -> list[float]:
    if isinstance(answer, dict):
        return list(answer.values())
    return answer if isinstance(answer, list) else [float(answer)]


def _have_one_sum(rows: list[list[float]]) -> bool:
    sums = list(map(sum, rows))
    return max(sums) - min(sums) <= 0.01 * max(sums)


def _log(chance: float) -> float:
    return math.log(max(chance, SMALLEST_PROBABILITY))


def _row(own: int, logit: float, rest: float, classes: int) -> list[float]:
    """One class's logit, beside equal shares of the rest's."""
    return [logit if each == own else rest - math.log(classes - 1) for each in range(classes)]
