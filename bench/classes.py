"""From labels as written to class indices, and from those to a checkpoint's outputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Row, label_text
from .errors import UsageError, listed_names

MAX_CLASSES = 10_000
ORDER_REMEDY = (
    """List the data's labels in the model's order, as in --set 'data.labels=["a", "b"]'."""
)


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    indexed: bool = False  # the rows give a position in `names`, never a name
    ordered: bool = True  # False where the order is only the alphabet's
    borrowed: bool = False  # the names are the first checkpoint's, since the data has none

    def indices(self, rows: Sequence[Row]) -> list[int]:
        known = {
            str(index) if self.indexed else name.lower(): index
            for index, name in enumerate(self.names)
        }
        for row in rows:
            if row.label.lower() not in known:
                found = sorted({each.label for each in rows})
                hidden = " A label of -1 marks a hidden one: use a labelled split."
                raise UsageError(
                    f'{row.place} has the label "{row.label}", but the classes are '
                    f"{listed_names(list(known))}, and the split has {listed_names(found)}. "
                    "Correct the row, or list the labels in class order, as in "
                    "--set 'data.labels=[1, 2]'."
                    f"{hidden if row.label == '-1' else ''}"
                )
        return [known[row.label.lower()] for row in rows]

    def columns_of(self, outputs: Sequence[str], model: str) -> list[int] | None:
        """The output of a checkpoint for each class, or None where the order is the same."""
        theirs, ours = [n.lower() for n in outputs], [n.lower() for n in self.names]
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
) -> Classes:
    """The first that applies: data.labels, the data's own names, a checkpoint's, its labels."""
    written = {row.label.lower(): row.label for row in reversed(train or test)}
    numbers = declared is None and all(re.fullmatch(r"-?\d+", label) for label in written)
    if listed is not None:
        names = tuple(map(label_text, listed))
        if len({name.lower() for name in names}) < max(2, len(names)):
            raise UsageError("data.labels must list two or more different labels.")
        return Classes(names, indexed=numbers and not any(map(str.isdigit, names)))
    if declared is not None:
        return Classes(tuple(declared))
    if checkpoint and not train:
        names = tuple(checkpoint)
        as_names = written.keys() <= {name.lower() for name in names}
        as_indices = written.keys() <= set(_counting(len(names)))
        if as_names and as_indices and names != _counting(len(names)):
            raise UsageError(
                f"the labels {listed_names(sorted(written))} could be the names of the model's "
                f"classes ({listed_names(names)}) or their numbers from 0. {ORDER_REMEDY}"
            )
        if as_names or numbers:
            return Classes(names, indexed=not as_names, borrowed=not as_names)
    if train and not 2 <= len(written) <= MAX_CLASSES:
        raise UsageError(
            f"the training data has {len(written):,} different labels, and needs 2 to "
            f"{MAX_CLASSES:,}. Check that data.label names the right column."
        )
    written.pop("-1", None)  # so that `indices` refuses it, and names its row
    names = tuple(sorted(written.values(), key=int if numbers else str.lower))
    return Classes(names, ordered=names == _counting(len(names)))


def _counting(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
