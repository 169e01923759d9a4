"""From labels as written to class indices, and from those to a checkpoint's outputs."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from textsiege.bench.errors import UsageError, listed_names

from .rows import Row, label_text

MAX_CLASSES = 10_000
MISSING_VALUE = r"nan|n/?a|null|none|-?inf(inity)?|[-?]"
SPREADSHEET_ERRORS = ("#n/a", "#name?", "#value!", "#ref!", "#div/0!", "#num!", "#null!")
BOOLEANS = ("false", "true")
ORDER_REMEDY = (
    """List the data's labels in the model's order, as in --set 'data.labels=["a", "b"]'."""
)


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    numbers: tuple[str, ...] | None = None  # what the rows give in place of the names
    ordered: bool = True  # False where the order is only the alphabet's
    borrowed: bool = False  # the names are the first checkpoint's, since the data has none

    @property
    def written(self) -> tuple[str, ...]:
        return self.numbers or self.names

    def indices(self, rows: Sequence[Row]) -> list[int]:
        known = {label.lower(): index for index, label in enumerate(self.written)}
        if known.keys() in ({"0", "1"}, set(BOOLEANS)):  # one split may use each form
            for forms in zip(BOOLEANS, "01", strict=True):
                known |= dict.fromkeys(forms, next(known[form] for form in forms if form in known))
        for row in rows:
            if row.label.lower() not in known:
                present = sorted({other.label for other in rows})
                hidden = " A label of -1 marks a hidden one: use a labelled split."
                raise UsageError(
                    f'{row.place} has the label "{row.label[:100]}", but the classes are '
                    f"{listed_names(self.written)}, and the split has {listed_names(present)}. "
                    "Correct the row, or list the labels in class order, as in "
                    "--set 'data.labels=[1, 2]'."
                    f"{hidden if row.label == '-1' else ''}"
                )
        return [known[row.label.lower()] for row in rows]

    def columns_of(self, outputs: Sequence[str], model: str) -> list[int] | None:
        """The output of a checkpoint for each class, or None where the order is the same."""
        theirs = [name.lower() for name in outputs]
        ours = [name.lower() for name in self.names]
        by_position = self.borrowed or sorted(theirs) != sorted(ours)
        booleans = tuple(map(str.lower, self.written)) == BOOLEANS
        if (
            booleans
            and by_position
            and (theirs[0] in ("true", "yes") or theirs[-1] in ("false", "no"))
        ):
            raise UsageError(
                f"false and true would be read as {listed_names(outputs)}, the classes of {model}. "
                f"{ORDER_REMEDY}"
            )
        if theirs == ours:
            return None
        if sorted(theirs) == sorted(ours):
            if self.borrowed:
                raise UsageError(
                    f"the checkpoints order their classes differently ({listed_names(self.names)}; "
                    f"{listed_names(outputs)}), and the data's labels are only numbers. Name them, "
                    "from 0 up, as data.labels."
                )
            return [theirs.index(name) for name in ours]
        if len(theirs) != len(ours):
            raise UsageError(
                f"{model} has {len(theirs)} classes ({listed_names(outputs)}), but the data has "
                f"{len(ours)} ({listed_names(self.names)}). Use a model of this task, and "
                f"correct any stray label. {ORDER_REMEDY}"
            )
        if not self.ordered:
            raise UsageError(
                f"the data's labels ({listed_names(self.names)}) are not the classes of {model} "
                f"({listed_names(outputs)}). {ORDER_REMEDY}"
            )
        return None


def find_classes(
    listed: list[object] | None,
    declared: list[str] | None,
    train: Sequence[Row],
    test: Sequence[Row],
    checkpoint: Sequence[str] | None,
    warn: Callable[[str], None],
) -> Classes:
    """Take the classes from data.labels, or else the data's names, a checkpoint or the rows."""
    first_rows = _first_rows(train or test)
    written = first_rows.keys()
    numeric = declared is None and all(re.fullmatch(r"-?[0-9]{1,18}", label) for label in written)
    countable = numeric or (declared is None and written <= set(BOOLEANS))
    if listed is not None:
        names = tuple(map(label_text, listed))
        lowered = {name.lower() for name in names}
        if len(lowered) < max(2, len(names)):
            raise UsageError("data.labels must list two or more different labels.")
        as_numbers = numeric or (countable and lowered != set(BOOLEANS))
        if as_numbers and not any(map(str.isdigit, names)):
            return Classes(names, _numbering(written, len(names), warn))
        return Classes(names)
    if declared is not None:
        return Classes(tuple(declared))
    if checkpoint and not train:
        names = tuple(checkpoint)
        as_names = written <= {name.lower() for name in names}
        if as_names and written <= set(_counting(len(names))) and names != _counting(len(names)):
            raise UsageError(
                f"the labels {listed_names(sorted(written))} could be the names of the model's "
                f"classes ({listed_names(names)}) or their numbers from 0. {ORDER_REMEDY}"
            )
        if as_names:
            return Classes(names)
        if countable:
            return Classes(names, _numbering(written, len(names), warn), borrowed=True)
    _refuse_non_classes(list(first_rows.values()))
    if train and not 2 <= len(written) <= MAX_CLASSES:
        raise UsageError(
            f"the training data has {len(written):,} different labels, and needs 2 to "
            f"{MAX_CLASSES:,}. Check that data.label names the right column."
        )
    counts = Counter(row.label.lower() for row in train)
    if lone := [first_rows[label] for label in written if counts[label] == 1]:
        warn(
            f'{lone[0].place} is the only one with the label "{lone[0].label[:100]}", which '
            "becomes a class of its own. Correct it if it is a typo."
        )
    # Without -1, so that `indices` refuses it and names its row.
    labels = (row.label for row in first_rows.values() if row.label != "-1")
    names = tuple(sorted(labels, key=int if numeric else str.lower))
    natural = (_counting(len(names)), _counting(len(names), 1), BOOLEANS)
    return Classes(names, ordered=tuple(map(str.lower, names)) in natural)


def _first_rows(rows: Sequence[Row]) -> dict[str, Row]:
    """The first row of each label, in lower case. Booleans beside 0 and 1 count as those."""
    by_label = {row.label.lower(): row for row in reversed(rows)}
    if {"0", "1"} & by_label.keys() and by_label.keys() <= {"0", "1", *BOOLEANS}:
        for boolean, digit in zip(BOOLEANS, "01", strict=True):
            if boolean in by_label:
                by_label[digit] = by_label.pop(boolean)._replace(label=digit)
    return by_label


def _numbering(
    written: Collection[str], count: int, warn: Callable[[str], None]
) -> tuple[str, ...]:
    """Labels count from 0, unless they run from 1 up to the number of classes."""
    if count == 2 and set(written) <= set(BOOLEANS):
        return BOOLEANS
    if "0" not in written and {"1", str(count)} <= set(written):
        return _counting(count, 1)
    if "0" not in written and set(written) <= set(_counting(count)):
        warn(
            "no row has the label 0, and the labels are taken to count from 0. If they count from "
            f"1, list all {count}, as in --set 'data.labels=[1, 2]'."
        )
    return _counting(count)


def _refuse_non_classes(rows: Sequence[Row]) -> None:
    among_numbers = sum(row.label.isdigit() for row in rows) > 1
    for row in reversed(rows):
        label = row.label.lower()
        if label in SPREADSHEET_ERRORS or (among_numbers and re.fullmatch(MISSING_VALUE, label)):
            raise UsageError(
                f'{row.place} has the label "{row.label}", which marks a missing one. Fill it in, '
                "or empty it to leave the row out; if it is a class, list it in data.labels."
            )
        if re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*(e-?\d+)?", row.label):
            raise UsageError(
                f'{row.place} has the fractional label "{row.label}". Name a column of classes as '
                "data.label; if these numbers are the classes, list them as data.labels."
            )


def _counting(count: int, first: int = 0) -> tuple[str, ...]:
    return tuple(map(str, range(first, first + count)))
