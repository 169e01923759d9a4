"""The data's classes: the class of each row, and a model's output for each class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textsiege.bench.data.class_matching import is_named, matches_by_name
from textsiege.bench.data.label_forms import (
    BOOLEANS,
    FRACTION,
    HIDDEN,
    WHOLE_NUMBER,
    label_key,
    marks_of_none,
)
from textsiege.bench.data.remedies import ORDER_REMEDY, labels_option, threshold_option
from textsiege.bench.data.rows import Row
from textsiege.core.errors import UsageError, listed_names

MAX_LISTED = 20  # labels that a remedy spells out


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    numbers: tuple[str, ...] | None = None  # what the rows give in place of the names
    ordered: bool = True  # False where the order is only the alphabet's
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
                    + self._remedy(present, unknown)
                )
        return [known[label_key(row.label)] for row in rows]

    def _remedy(self, present: list[str], unknown: list[str]) -> str:
        if present == [HIDDEN]:
            return "A label of -1 marks a hidden one: use a labelled split."
        if len(self.names) == 2 and any(map(FRACTION.fullmatch, unknown)):
            return f"Turn the numbers into two classes, as with {threshold_option(present)}."
        remedies = ["Correct the row."]
        keys = set(map(label_key, present))
        are_marks = set(map(label_key, unknown)) <= {HIDDEN, *marks_of_none(keys)}
        are_few = len(unknown) < len(present) and len(unknown) <= MAX_LISTED
        # A known label beside others may be one of another count, as 1 is in 1, 2.
        if are_marks or (are_few and len(keys) > len(self.names)):
            leaving_out = labels_option("ignore_labels", unknown)
            remedies.append(f"If it stands for no label, leave such rows out with {leaving_out}.")
        if len(keys) == len(self.names) and all(map(WHOLE_NUMBER.fullmatch, present)):
            listing = labels_option("labels", sorted(present, key=int))
            remedies.append(f"If these are the classes, list them in order, as in {listing}.")
        else:
            remedies.append("If it is a class, list all the labels in class order as data.labels.")
        return " ".join(remedies)

    def columns_of(
        self, outputs: Sequence[str], model: str, warn: Callable[[str], None] = lambda _: None
    ) -> list[int] | None:
        """The output of a checkpoint for each class, or None where the order is the same."""
        if len(outputs) != len(self.names):
            raise UsageError(
                f"{model} has {len(outputs)} classes ({listed_names(outputs)}), but the data has "
                f"{len(self.names)} ({listed_names(self.names)}). Use a model of this task, and "
                f"correct any stray label or list it in data.ignore_labels. {ORDER_REMEDY}"
            )
        places = list(range(len(outputs)))
        is_same = list(map(str.lower, outputs)) == list(map(str.lower, self.names))
        matches = dict(enumerate(places)) if is_same else matches_by_name(self.names, outputs)
        unmatched = [place for place in places if place not in matches]
        free = sorted(set(places) - set(matches.values()))
        leftovers = dict(zip(unmatched, free, strict=True))
        columns = [output for _, output in sorted((matches | leftovers).items())]
        if self.borrowed or len(leftovers) > 1:
            self._check_positions(outputs, columns, model)
        if not self.borrowed:
            self._warn_of_guesses(leftovers, outputs, model, warn)
        return None if columns == places else columns

    def _check_positions(self, outputs: Sequence[str], columns: list[int], model: str) -> None:
        if self._are_booleans and (
            outputs[0].lower() in ("true", "yes") or outputs[-1].lower() in ("false", "no")
        ):
            raise UsageError(
                f"false and true would be read as {listed_names(outputs)}, the classes of {model}. "
                f"{ORDER_REMEDY}"
            )
        if self.borrowed and columns != sorted(columns):
            raise UsageError(
                f"the checkpoints order their classes differently ({listed_names(self.names)}; "
                f"{listed_names(outputs)}), and the data's labels are only numbers. Name them, "
                "from 0 up, as data.labels."
            )
        if not self.ordered:
            raise UsageError(
                f"the data's labels ({listed_names(self.names)}) are not the classes of {model} "
                f"({listed_names(outputs)}). {ORDER_REMEDY}"
            )

    def _warn_of_guesses(
        self,
        leftovers: dict[int, int],
        outputs: Sequence[str],
        model: str,
        warn: Callable[[str], None],
    ) -> None:
        pairs = [(self.names[place], outputs[output]) for place, output in leftovers.items()]
        shown = listed_names([f"{name} -> {output}" for name, output in pairs])
        are_named = any(is_named(name) and is_named(output) for name, output in pairs)
        if len(pairs) > 1 and are_named and tuple(map(label_key, self.names)) != BOOLEANS:
            warn(
                f"the data and {model} name their classes differently, so these are matched by "
                f"position: {shown}. Not so? {self._reordering}"
            )
        # Among labels that are only found in the rows, the odd one may be a typo.
        if len(pairs) == 1 and not self.ordered:
            warn(
                f"one label is no class of {model}, and goes to the one that is left: {shown}. "
                "If it is a typo, correct it; if it stands for no label, list it in "
                "data.ignore_labels."
            )

    @property
    def _reordering(self) -> str:
        if self.numbers:  # the list names the numbers, so another order would only rename them
            return "List the model's names for the numbers, from the lowest up, as data.labels."
        return ORDER_REMEDY

    @property
    def _are_booleans(self) -> bool:
        return tuple(map(label_key, self.written)) == BOOLEANS
