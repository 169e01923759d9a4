"""Victims that a user brings, and that nothing here trains."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from textsiege.defenders.model.outputs import class_names, is_multi_label

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.defenders.model.classifier import Classifier

ScoreKind = Literal["probabilities", "percentages", "logits", "independent"]


class ReadyMade:
    """A victim that is not a `Defender`, with the attributes that a run reads from one."""

    caveat: ClassVar[str] = ""
    note: ClassVar[str] = ""


@dataclass(frozen=True)
class Checkpoint(ReadyMade):
    """A classifier that is already trained: a hub name or a folder."""

    randomised: ClassVar[bool] = False
    changes_prediction: ClassVar[bool] = False
    has_gradients: ClassVar[bool] = True

    path: str


@dataclass(frozen=True)
class Deployed(ReadyMade):
    """A server or a language model, which is asked in a way of its own."""

    randomised: ClassVar[bool] = False
    changes_prediction: ClassVar[bool] = True
    has_gradients: ClassVar[bool] = False


@dataclass(frozen=True, kw_only=True)
class BlackBox:
    """The keys of a victim whose weights cannot be seen: a function or a server."""

    version: str | None = None  # while it stays the same, stored answers are reused
    scores: ScoreKind | None = None  # what its numbers are, where that is ambiguous
    negatives: list[str] | None = None  # a detector's further labels that mean "not flagged"


@dataclass(frozen=True)
class Function(ReadyMade):
    """Any function from a list of texts to a row of scores for each."""

    changes_prediction: ClassVar[bool] = True

    call: Callable[[list[Text]], Any]
    classes: list[str] | None = None  # of its columns, if it says
    randomised: bool = False
    behind: Classifier | None = None  # the model whose own `logits` it is, if it is one
    config: Any = None  # of a transformers pipeline's model
    settings: BlackBox = field(default_factory=BlackBox)

    @property
    def has_gradients(self) -> bool:
        return self.behind is not None

    @classmethod
    def of(cls, call: Callable[[list[Text]], Any], settings: BlackBox | None = None) -> Function:
        settings = settings or BlackBox()
        if labels := _labels_of_pipeline(call):
            config = call.model.config  # type: ignore[attr-defined]
            kind: ScoreKind = "independent" if is_multi_label(config) else "probabilities"
            settings = replace(settings, scores=settings.scores or kind)
            return cls(partial(_scores_of_pipeline, call), labels, config=config, settings=settings)
        # A method of a scikit-learn estimator knows its classes.
        classes = getattr(getattr(call, "__self__", call), "classes_", None)
        names = None if classes is None else list(map(str, classes))
        if getattr(call, "__name__", "") == "decision_function" and len(names or ()) == 2:
            return cls(partial(_scores_of_margins, call), names, settings=settings)
        return cls(call, names, bool(getattr(call, "randomised", False)), settings=settings)


def _scores_of_margins(decision_function: Any, texts: list[Text]) -> np.ndarray:
    """Between two classes, scikit-learn gives one margin: the log-odds of the second."""
    margins = decision_function(texts)
    return np.stack([-margins, margins], axis=1) / 2 if margins.ndim == 1 else margins


def _labels_of_pipeline(scores: Any) -> list[str]:
    """The classes of a transformers text-classification pipeline, or nothing for anything else."""
    # By name, since importing the pipelines takes seconds. One built by hand has no `task`.
    if all(kind.__name__ != "TextClassificationPipeline" for kind in type(scores).__mro__):
        return []
    return class_names(scores.model.config)


def _scores_of_pipeline(pipeline: Any, texts: list[Text]) -> list[list[float]]:
    config = pipeline.model.config
    has_sigmoids = config.num_labels == 1 or is_multi_label(config)
    inputs = [
        text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts
    ]
    function = "sigmoid" if has_sigmoids else "softmax"
    answers = pipeline(inputs, top_k=None, truncation=True, function_to_apply=function)
    if config.num_labels == 1:
        return [[1 - only["score"], only["score"]] for [only] in answers]
    by_name = ({each["label"]: each["score"] for each in answer} for answer in answers)
    return [[scores[name] for name in class_names(config)] for scores in by_name]
