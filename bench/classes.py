"""From labels as written to class indices, and from those to a checkpoint's outputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Row, label_text
from .errors import UsageError

MAX_CLASSES = 10_000


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    numbered: bool  # the data gives indices, so the order is the data's own
    listed: bool = False  # the user gave the order, as data.labels

    def indices(self, rows: Sequence[Row]) -> list[int]:
        known = {str(index): index for index in range(len(self.names)) if self.numbered}
        known |= {name.lower(): index for index, name in enumerate(self.names)}
        for row in rows:
            if row.label.lower() not in known:
                hidden = " A label of -1 marks a hidden one: use a labelled split."
                raise UsageError(
                    f'{row.place} has the label "{row.label}", but the classes are '
                    f"{', '.join(self.names[:20])}. Correct the row, or list the labels in class "
                    f"order as data.labels.{hidden if row.label == '-1' else ''}"
                )
        return [known[row.label.lower()] for row in rows]

    def columns_of(self, outputs: Sequence[str], model: str) -> list[int] | None:
        """The output of a checkpoint for each class, or None where the order is the same."""
        if len(outputs) != len(self.names):
            raise UsageError(
                f"{model} has {len(outputs)} classes ({', '.join(outputs[:20])}), but the data has "
                f"{len(self.names)} ({', '.join(self.names[:20])}). Use a model of this task."
            )
        theirs, ours = [n.lower() for n in outputs], [n.lower() for n in self.names]
        if sorted(theirs) == sorted(ours):
            return None if theirs == ours else [theirs.index(name) for name in ours]
        if self.numbered or self.listed:
            return None
        raise UsageError(
            f"the data's labels ({', '.join(self.names[:20])}) are not the classes of {model} "
            f"({', '.join(outputs[:20])}). List the data's labels in the model's order, as in "
            '--set \'data.labels=["first", "second"]\'.'
        )


def find_classes(
    listed: list[object] | None,
    declared: list[str] | None,
    train: Sequence[Row],
    test: Sequence[Row],
    checkpoint: Sequence[str] | None,
) -> Classes:
    """The first that applies: data.labels, the data's own names, its labels, a checkpoint's."""
    written = {row.label.lower(): row.label for row in reversed(train or test)}
    numbers = all(re.fullmatch(r"-?\d+", label) for label in written)
    if listed is not None:
        names = tuple(map(label_text, listed))
        if len({name.lower() for name in names}) < max(2, len(names)):
            raise UsageError("data.labels must list two or more different labels.")
        return Classes(names, numbers and not any(map(str.isdigit, names)), listed=True)
    if declared is not None:
        return Classes(tuple(declared), numbered=True)
    if not train and checkpoint and (numbers or written.keys() <= set(map(str.lower, checkpoint))):
        return Classes(tuple(checkpoint), numbers)
    names = tuple(sorted(written.values(), key=int if numbers else str.lower))
    if "-1" in names:
        names = tuple(name for name in names if name != "-1")  # refused, with the row, by `indices`
    elif train and not 2 <= len(names) <= MAX_CLASSES:
        raise UsageError(
            f"the training data has {len(names):,} different labels, and needs 2 to "
            f"{MAX_CLASSES:,}. Check that data.label names the right column."
        )
    return Classes(names, names == tuple(map(str, range(len(names)))))
