"""Find the classes that the rows' labels stand for."""

from collections import Counter
from collections.abc import Collection, Sequence

from textsiege.core.errors import UsageError, listed_names
from textsiege.tasks.data.classes import MAX_LISTED, ORDER_HINT, Classes
from textsiege.tasks.data.labels import (
    BOOLEANS,
    FRACTION,
    HIDDEN,
    MAX_CLASSES,
    MAYBE_MISSING,
    WHOLE_NUMBER,
    label_key,
    label_text,
    labels_option,
    missing_label_marks,
    threshold_option,
)
from textsiege.tasks.data.table import Row, Warn


def find_classes(
    listed: list[object] | None,
    declared: list[str] | None,
    train: Sequence[Row],
    test: Sequence[Row],
    checkpoint: Sequence[str] | None,
    warn: Warn,
) -> Classes:
    """Take the classes from data.labels, or else the data's names, a checkpoint or the rows."""
    first_rows = _first_rows(train or test)
    written = first_rows.keys()
    numeric = declared is None and all(map(WHOLE_NUMBER.fullmatch, written))
    countable = numeric or (declared is None and written <= set(BOOLEANS))
    if listed is not None:
        names = tuple(map(label_text, listed))
        keys = set(map(label_key, names))
        if len(keys) < max(2, len(names)):
            raise UsageError("data.labels must list two or more different labels.")
        as_numbers = numeric or (countable and keys != set(BOOLEANS))
        if as_numbers and not any(map(WHOLE_NUMBER.fullmatch, keys)):
            return Classes(names, _numbering(written, len(names), warn))
        return Classes(names)
    if declared is not None:
        return Classes(tuple(declared))
    if checkpoint and not train:
        names = tuple(checkpoint)
        as_names = written <= set(map(label_key, names))
        if as_names and written <= set(_counting(len(names))) and names != _counting(len(names)):
            raise UsageError(
                f"the labels {listed_names(sorted(written))} could be the names of the model's "
                f"classes ({listed_names(names)}) or their numbers from 0. {ORDER_HINT}",
                code="ambiguous-labels",
            )
        if as_names:
            return Classes(names)
        if countable:
            return Classes(names, _numbering(written, len(names), warn), borrowed=True)
    _refuse_non_classes(first_rows)
    if train and not 2 <= len(written) <= MAX_CLASSES:
        raise UsageError(
            f"the training data has {len(written):,} different labels, and needs 2 to "
            f"{MAX_CLASSES:,}. Check that data.label names the right column."
        )
    _warn_of_odd_classes(first_rows, train, warn)
    # Without -1, so that `indices` refuses it and names its row.
    labels = [row.label for key, row in first_rows.items() if key != HIDDEN]
    names = tuple(
        sorted(labels, key=lambda label: int(label_key(label)) if numeric else label.lower())
    )
    natural = (_counting(len(names)), _counting(len(names), 1), BOOLEANS)
    return Classes(names, ordered=tuple(map(label_key, names)) in natural)


def _first_rows(rows: Sequence[Row]) -> dict[str, Row]:
    """The first row of each label, by its key. Booleans beside 0 and 1 count as those."""
    by_key: dict[str, Row] = {}
    for row in rows:
        key = label_key(row.label)
        first = by_key.setdefault(key, row)
        if first.label.lower() != key == row.label.lower():  # a plain spelling names the class
            by_key[key] = row
    if {"0", "1"} & by_key.keys() and by_key.keys() <= {"0", "1", *BOOLEANS}:
        for boolean, digit in zip(BOOLEANS, "01", strict=True):
            if boolean in by_key:
                by_key[digit] = by_key.pop(boolean)._replace(label=digit)
    return by_key


def _numbering(written: Collection[str], count: int, warn: Warn) -> tuple[str, ...]:
    """Labels count from 0, unless they run from 1 up to the number of classes."""
    if count == 2 and set(written) <= set(BOOLEANS):
        return BOOLEANS
    if "0" not in written and {"1", str(count)} <= set(written):
        return _counting(count, 1)
    if "0" not in written and set(written) <= set(_counting(count)):
        listing = labels_option("labels", _counting(count, 1))
        warn(
            "no row has the label 0, and the labels are taken to count from 0. If they count from "
            f"1, list all {count} with {listing if count <= MAX_LISTED else 'data.labels'}."
        )
    return _counting(count)


def _refuse_non_classes(first_rows: dict[str, Row]) -> None:
    marks = missing_label_marks(first_rows.keys())
    if marked := [row for key, row in first_rows.items() if key in marks]:
        leaving_out = labels_option("ignore_labels", [row.label for row in marked])
        raise UsageError(
            f'{marked[0].place} has the label "{marked[0].label}", which marks a missing one. '
            f"Leave such rows out with {leaving_out}. If it is a class, list all the labels as "
            "data.labels.",
            code="missing-label",
        )
    for key, row in first_rows.items():
        if FRACTION.fullmatch(key):
            raise UsageError(
                f'{row.place} has the fractional label "{row.label}". Turn the numbers into two '
                f"classes, as with {threshold_option(first_rows)}, or name a column of classes as "
                "data.label. If these numbers are the classes, list them as data.labels.",
                code="fractional-label",
            )


def _warn_of_odd_classes(first_rows: dict[str, Row], train: Sequence[Row], warn: Warn) -> None:
    counts = Counter(label_key(row.label) for row in train)
    if lone := [row for key, row in first_rows.items() if counts[key] == 1 and key != HIDDEN]:
        warn(
            f'{lone[0].place} is the only one with the label "{lone[0].label[:100]}", which '
            "becomes a class of its own. Correct it if it is a typo."
        )
    for key, row in first_rows.items():
        if MAYBE_MISSING.fullmatch(key) and len(first_rows) > 2:
            warn(
                f'{row.place} has the label "{row.label}", which becomes a class. If it stands for '
                f"no label, leave such rows out with {labels_option('ignore_labels', [row.label])}."
            )


def _counting(count: int, first: int = 0) -> tuple[str, ...]:
    return tuple(map(str, range(first, first + count)))
