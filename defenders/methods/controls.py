"""Controls: models that read only a part of each text, to show how much that part gives away."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textsiege.core.spans import Span, marked, occurrences, stands_alone, unmarked
from textsiege.core.text import Text, field_of
from textsiege.defenders.base import Defender, LabelledTexts, TrainingPlan

if TYPE_CHECKING:
    import numpy as np

    from textsiege.victims.transformer.classifier import Classifier

NO_NAME = "_"


@dataclass(frozen=True)
class Control(Defender):
    caveat = "control"

    def kept(self, text: Text) -> Text:
        raise NotImplementedError

    def amend_plan(self, plan: TrainingPlan, needed: Path | None) -> TrainingPlan:
        texts, labels = plan.examples
        return replace(plan, examples=LabelledTexts(list(map(self.kept, texts)), labels))

    def for_validation(self, texts: Sequence[Text], classifier: Classifier) -> Sequence[Text]:
        return list(map(self.kept, texts))

    def predict(self, texts: list[Text], model: Callable[[Sequence[Text]], np.ndarray]) -> Any:
        return model(list(map(self.kept, texts)))


@dataclass(frozen=True)
class NamesOnly(Control):
    """A control that reads the marked spans, and none of their context."""

    def kept(self, text: Text) -> Text:
        sentence, spans = unmarked(field_of(text, 0))
        return " ".join(
            f"[E{n}] {sentence[slice(*span)]} [/E{n}]" for n, span in enumerate(spans, 1)
        )


@dataclass(frozen=True)
class NoNames(Control):
    """A control that reads the context, with the marked names and their repeats blanked."""

    def kept(self, text: Text) -> Text:
        sentence, spans = unmarked(field_of(text, 0))
        names = (sentence[slice(*span)] for span in spans)
        repeats = [
            each
            for name in names
            for each in occurrences(name, sentence)
            if stands_alone(each, sentence)
        ]
        blanked, done = "", 0
        blanks: list[tuple[int, Span]] = []  # where each began, and where it now is
        for start, stop in sorted({*spans, *repeats}):
            if start >= done:
                blanked += sentence[done:start] + NO_NAME
                blanks.append((start, (len(blanked) - len(NO_NAME), len(blanked))))
            done = max(done, stop)
        moved = [max(blank for blank in blanks if blank[0] <= start)[1] for start, _ in spans]
        return marked(blanked + sentence[done:], moved)


@dataclass(frozen=True)
class NoAspect(Control):
    """A control that reads the first text of a pair, and not the second."""

    def kept(self, text: Text) -> Text:
        return field_of(text, 0)
