"""The data's classes: the class of each row, and a model's output for each class."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textsiege.core.errors import UsageError, listed_names
from textsiege.tasks.data.labels import (
    BOOLEANS,
    FRACTION,
    HIDDEN,
    WHOLE_NUMBER,
    label_key,
    labels_option,
    missing_label_marks,
    threshold_option,
)
from textsiege.tasks.data.table import Row, Warn

MAX_LISTED = 20  # labels that a hint spells out
ORDER_HINT = (
    """List the data's labels in the model's order, as in --set 'data.labels=["a", "b"]'."""
)
# Such a name is only a position, which may count from 0 on one side and from 1 on the other.
_NUMBERED = re.compile(r"(?:_*(?:label|class|column)[\s_-]*)?[-+]?[\d.,]+")


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    numbers: tuple[str, ...] | None = None  # what the rows give in place of the names
    ordered: bool = True  # False where the order is only alphabetical
    borrowed: bool = False  # the names are the first checkpoint's, since the data has none

    @property
    def written(self) -> tuple[str, ...]:
        return self.numbers or self.names

    @property
    def shown(self) -> tuple[str, ...]:
        """Each label as the rows give it, with the name that the data has for it."""
        if self.numbers is None or self.borrowed:
            return self.written
        pairs = zip(self.numbers, self.names, strict=True)
        return tuple(f"{number} ({name})" for number, name in pairs)

    def indices(self, rows: Sequence[Row]) -> list[int]:
        known = {label_key(label): index for index, label in enumerate(self.written)}
        if known.keys() in ({"0", "1"}, set(BOOLEANS)):  # one split may use each form
            for forms in zip(BOOLEANS, "01", strict=True):
                known |= dict.fromkeys(forms, next(known[form] for form in forms if form in known))
        for row in rows:
            if label_key(row.label) not in known:
                present = sorted({other.label for other in rows})
                unknown = [label for label in present if label_key(label) not in known]
                raise UsageError(
                    f'{row.place} has the label "{row.label[:100]}", but the classes are '
                    f"{listed_names(self.written)}, and the split has {listed_names(present)}. "
                    + self._hint(present, unknown),
                    code="unknown-label",
                )
        return [known[label_key(row.label)] for row in rows]

    def _hint(self, present: list[str], unknown: list[str]) -> str:
        if present == [HIDDEN]:
            return "A label of -1 marks a hidden one: use a labelled split."
        if len(self.names) == 2 and any(map(FRACTION.fullmatch, unknown)):
            return f"Turn the numbers into two classes, as with {threshold_option(present)}."
        hint = "Correct the row."
        keys = set(map(label_key, present))
        are_marks = set(map(label_key, unknown)) <= {HIDDEN, *missing_label_marks(keys)}
        are_few = len(unknown) < len(present) and len(unknown) <= MAX_LISTED
        # With no more labels than classes, they may just count from another number.
        if are_marks or (are_few and len(keys) > len(self.names)):
            ignoring = labels_option("ignore_labels", unknown)
            hint += f" If it stands for no label, leave such rows out with {ignoring}."
        if len(keys) == len(self.names) and all(map(WHOLE_NUMBER.fullmatch, present)):
            listing = labels_option("labels", sorted(present, key=int))
            return f"{hint} If these are the classes, list them in order, as in {listing}."
        return f"{hint} If it is a class, list all the labels in class order as data.labels."

    def columns_of(
        self, outputs: Sequence[str], model: str, warn: Warn = lambda _: None
    ) -> list[int] | None:
        """The model's output for each class, or None where the order is the same."""
        if len(outputs) != len(self.names):
            raise UsageError(
                f"{model} has {len(outputs)} classes ({listed_names(outputs)}), but the data has "
                f"{len(self.names)} ({listed_names(self.names)}). Use a model of this task, and "
                f"correct any stray label or list it in data.ignore_labels. {ORDER_HINT}",
                code="class-count",
            )
        order = list(range(len(outputs)))
        is_same = list(map(str.lower, outputs)) == list(map(str.lower, self.names))
        matches = dict(enumerate(order)) if is_same else _match_names(self.names, outputs)
        unmatched = [index for index in order if index not in matches]
        leftovers = dict(zip(unmatched, sorted(set(order) - set(matches.values())), strict=True))
        columns = [output for _, output in sorted((matches | leftovers).items())]
        if self.borrowed or len(leftovers) > 1:
            self._check_positions(outputs, columns, model)
        if not self.borrowed:
            pairs = [(self.names[index], outputs[output]) for index, output in leftovers.items()]
            self._warn_of_guesses(pairs, model, warn)
        return None if columns == order else columns

    def _check_positions(self, outputs: Sequence[str], columns: list[int], model: str) -> None:
        ours, theirs = listed_names(self.names), listed_names(outputs)
        is_reversed = outputs[0].lower() in ("true", "yes") or outputs[-1].lower() in (
            "false",
            "no",
        )
        if is_reversed and tuple(map(label_key, self.written)) == BOOLEANS:
            raise UsageError(
                f"false and true would be read as {theirs}, the classes of {model}. {ORDER_HINT}",
                code="reversed-booleans",
            )
        if self.borrowed and columns != sorted(columns):
            raise UsageError(
                f"the checkpoints order their classes differently ({ours}; {theirs}), and the "
                "data's labels are only numbers. Name them, from 0 up, as data.labels.",
                code="class-orders-differ",
            )
        if not self.ordered:
            raise UsageError(
                f"the data's labels ({ours}) are not the classes of {model} ({theirs}). "
                + ORDER_HINT,
                code="unmatched-classes",
            )

    def _warn_of_guesses(self, pairs: list[tuple[str, str]], model: str, warn: Warn) -> None:
        shown = listed_names([f"{name} -> {output}" for name, output in pairs])
        are_named = any(is_named(name) and is_named(output) for name, output in pairs)
        if len(pairs) > 1 and are_named and tuple(map(label_key, self.names)) != BOOLEANS:
            # Where the list names numbers, another order would only rename them.
            renaming = "List the model's names for the numbers, from the lowest up, as data.labels."
            warn(
                f"the data and {model} name their classes differently, so these are matched by "
                f"position: {shown}. Not so? {renaming if self.numbers else ORDER_HINT}"
            )
        # Among labels that are only found in the rows, the odd one may be a typo.
        if len(pairs) == 1 and not self.ordered:
            warn(
                f"one label is no class of {model}, and goes to the one that is left: {shown}. "
                "If it is a typo, correct it; if it stands for no label, list it in "
                "data.ignore_labels."
            )


def is_named(name: str) -> bool:
    """Whether a class has a real name, unlike "1" or "LABEL_1"."""
    return not _NUMBERED.fullmatch(label_key(name))


def _match_names(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """The index in `theirs` of each of `ours` whose name settles it. Both are equally long."""
    matches: dict[int, int] = {}
    # The stricter form first, so that the grade "A-" is not taken for "A".
    for form in (str.lower, label_key, _without_spacing):
        their_indices = _unique_forms(theirs, set(matches.values()), form)
        for name, index in _unique_forms(ours, set(matches), form).items():
            if name in their_indices:
                matches[index] = their_indices[name]
    if len(matches) == len(ours):
        return matches
    matches = {index: output for index, output in matches.items() if is_named(ours[index])}
    # Abbreviations, such as neg for negative, count only if they match all the rest one to one.
    free = {
        output: _without_spacing(name)
        for output, name in enumerate(theirs)
        if output not in matches.values() and is_named(name)
    }
    completed = dict(matches)
    for index in set(range(len(ours))) - set(matches):
        plain = _without_spacing(ours[index])
        alike = [n for n, name in free.items() if name.startswith(plain) or plain.startswith(name)]
        if len(alike) != 1 or alike[0] in completed.values() or not is_named(ours[index]):
            return matches
        completed[index] = alike[0]
    return completed


def _without_spacing(name: str) -> str:
    key = label_key(name).removeprefix("__label__")
    return re.sub(r"[\s_-]", "", key) if re.search(r"[^\W\d_]", key) else key  # -1 is not 1


def _unique_forms(
    names: Sequence[str], taken: set[int], form: Callable[[str], str]
) -> dict[str, int]:
    """The index of each name that is not taken, by its form, unless another has the same form."""
    forms = {index: form(name) for index, name in enumerate(names) if index not in taken}
    counts = Counter(forms.values())
    return {name: index for index, name in forms.items() if counts[name] == 1}
