"""From a label's cell to its label, under data.ignore_labels and data.label_threshold."""

import math
import sys
from collections.abc import Callable

import numpy as np

from textsiege.bench.config.schema import DataConfig
from textsiege.bench.config.written_numbers import number_in
from textsiege.bench.data.label_forms import HIDDEN, label_key, label_text
from textsiege.bench.data.remedies import labels_option
from textsiege.bench.data.table import Position, place_of
from textsiege.core.errors import UsageError


class LabelReader:
    def __init__(self, origin: str, data: DataConfig, declared: list[str] | None) -> None:
        self.origin = origin
        self.threshold = data.label_threshold
        self.names = {str(index): name for index, name in enumerate(declared or ())}
        self.ignored = {label_key(label_text(label)) for label in data.ignore_labels or ()}
        if declared and HIDDEN not in map(label_text, data.labels or ()):
            self.ignored.add(HIDDEN)  # a column of declared classes has no other use for -1
        self.negatives: set[float] = set()  # the first two that met the threshold

    def label(self, cell: str, position: Position) -> str | None:
        """None for a label that is ignored."""
        written = label_text(cell)
        label = self.names.get(written, written)
        if self.ignored and self._is_ignored(written, label):
            return None
        return sys.intern(label) if self.threshold is None else self._side(label, position)

    def warn_of_doubts(self, warn: Callable[[str], None]) -> None:
        if self.negatives == {-1}:
            warn(
                f"{self.origin} has the label -1, and no other below 0. It is compared with "
                "data.label_threshold like the rest. If it stands for no label, leave such rows "
                f"out with {labels_option('ignore_labels', [HIDDEN])}."
            )

    def _is_ignored(self, written: str, label: str) -> bool:
        # Where classes are called 1 and 2, a listed 1 is the name, and not the stored number.
        by_number = written in self.ignored and written not in self.names.values()
        return by_number or label_key(label) in self.ignored

    def _side(self, label: str, position: Position) -> str:
        assert self.threshold is not None
        number = number_in(label)
        if number is None:
            raise UsageError(
                f'{place_of(self.origin, position)} has the label "{label[:100]}", and '
                "data.label_threshold needs a plain number, such as 0.25 or 1000. Correct it, or "
                f"leave such rows out with {labels_option('ignore_labels', [label[:100]])}."
            )
        if number < 0 and len(self.negatives) < 2:
            self.negatives.add(number)
        # A column of 32-bit numbers holds 0.7 as 0.69999999.
        is_at = math.isclose(number, float(np.float32(self.threshold)), rel_tol=1e-12)
        return "1" if number >= self.threshold or is_at else "0"
