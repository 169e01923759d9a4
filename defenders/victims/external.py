"""Victims that a user brings, and that nothing here trains."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textsiege.defenders.model.outputs import check_single_label, class_names

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.core.victim import Victim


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


@dataclass(frozen=True)
class Function(ReadyMade):
    """Any function from a list of texts to a row of scores for each."""

    changes_prediction: ClassVar[bool] = True

    scores: Callable[[list[Text]], Any]
    classes: list[str] | None = None  # of its columns, if it says
    randomised: bool = False
    behind: Victim | None = None  # the model whose own `logits` it is, if it is one

    @property
    def has_gradients(self) -> bool:
        return self.behind is not None

    @classmethod
    def of(cls, scores: Callable[[list[Text]], Any]) -> Function:
        # A method of a scikit-learn estimator knows its classes.
        classes = getattr(getattr(scores, "__self__", scores), "classes_", None)
        if labels := _labels_of_pipeline(scores):
            return cls(partial(_scores_of_pipeline, scores), labels)
        names = None if classes is None else list(map(str, classes))
        if getattr(scores, "__name__", "") == "decision_function" and len(names or ()) == 2:
            return cls(lambda texts: [(0, margin) for margin in scores(texts)], names)
        return cls(scores, names, bool(getattr(scores, "randomised", False)))


def _labels_of_pipeline(scores: Any) -> list[str]:
    """The classes of a transformers text-classification pipeline, or nothing for anything else."""
    # By name, since importing the pipelines takes seconds. One built by hand has no `task`.
    if all(kind.__name__ != "TextClassificationPipeline" for kind in type(scores).__mro__):
        return []
    return class_names(scores.model.config)


def _scores_of_pipeline(pipeline: Any, texts: list[Text]) -> Any:
    check_single_label(pipeline.model.config)
    inputs = [
        text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts
    ]
    if pipeline.model.config.num_labels == 1:
        answers = pipeline(inputs, top_k=None, truncation=True, function_to_apply="sigmoid")
        return [only["score"] for [only] in answers]
    return pipeline(inputs, top_k=None, truncation=True)
