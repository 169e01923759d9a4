"""A model and data that are Python objects, in the forms that a run takes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from textsiege.bench.display import Display
from textsiege.bench.models.doubts import doubts_about
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.core.task import Task
from textsiege.defenders.model.classifier import TRIAL_TEXTS, Classifier
from textsiege.defenders.model.heads import SEQUENCE, WORDS
from textsiege.defenders.model.io import as_classifier
from textsiege.defenders.model.outputs import check_outputs, is_multi_label
from textsiege.defenders.model.taggers.base import Tagger
from textsiege.tasks.data.formats import data_file as data_file  # FORWARD
from textsiege.tasks.detection.task import Detection
from textsiege.tasks.tagging.task import Tagging
from textsiege.victims.external import BlackBox, Function


@contextmanager
def as_function(
    model: Any,
    tokenizer: Any,
    max_length: int | None,
    task: Task | None = None,
    settings: BlackBox | None = None,
) -> Iterator[tuple[Function, str]]:
    """Yield the model as a victim function, and its device. Dropout is off meanwhile.

    `task` is None where the user names none.
    """
    modules = list(model.modules()) if isinstance(model, torch.nn.Module) else []
    modes = [module.training for module in modules]
    try:
        for module in modules:
            module.training = False
        if tokenizer is None:
            methods = (
                getattr(model, name, None) for name in ("predict_proba", "decision_function")
            )
            if hasattr(model, "config") or not callable(
                scores := next(filter(None, methods), model)
            ):
                raise UsageError(
                    "give a model with its tokenizer, or a function from texts to scores."
                )
            with torch.no_grad():
                yield Function.of(scores, settings), "auto"
        else:
            if not hasattr(model, "config"):
                raise UsageError(
                    "`model` is no transformers model. Pass a function, and no tokenizer."
                )
            if settings not in (None, BlackBox()):
                raise UsageError("`scores` and `negatives` are for a function. Leave them out.")
            classifier = _classifier(model, tokenizer, max_length, task)
            device = classifier.device
            is_other = isinstance(classifier, Tagger) or is_multi_label(model.config)
            classes = None if is_other else classifier.classes
            yield (
                Function(classifier.logits, classes, behind=classifier),
                {"cuda": str(device), "mps": "mps"}.get(device.type, "cpu"),
            )
    finally:
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode


def _classifier(
    model: Any, tokenizer: Any, max_length: int | None, task: Task | None
) -> Classifier:
    """As it would load from its folder."""
    name = type(model).__name__
    is_tagger = any("ForTokenClassification" in kind.__name__ for kind in type(model).__mro__)
    with as_usage_error("evaluate", name):
        if task and is_tagger != isinstance(task, Tagging):
            raise ValueError(
                f"it is {'' if is_tagger else 'not '}a model for tagging. Check task.kind"
            )
        has_labels = not is_tagger and check_outputs(model.config, isinstance(task, Detection))
        head = WORDS if is_tagger else SEQUENCE
        # A tokenizer keeps the truncation that it was last called with.
        classifier = as_classifier(model, deepcopy(tokenizer), max_length, head).eval()
    classifier.may_pack = _packs_faithfully(classifier)
    for doubt in () if is_tagger or has_labels else doubts_about(classifier):
        Display().warn(f"{name}: {doubt}")
    return classifier


def _is_hooked(module: torch.nn.Module) -> bool:
    """PyTorch lists hooks under private names. Without those, every module counts as hooked."""
    attributes = vars(module)
    hooks = (attributes.get(name, True) for name in ("_forward_hooks", "_forward_pre_hooks"))
    return any(hooks) or "forward" in attributes


def _packs_faithfully(classifier: Classifier) -> bool:
    """Whether the packed forward pass is safe: nobody has hooked into or rebuilt the model."""
    hooked = any(map(_is_hooked, classifier.model.modules()))
    if not hooked and next(classifier.parameters()).dtype == torch.float32:
        with suppress(Exception), torch.no_grad():  # a fault of the model's own shows later
            packed = _values(classifier, may_pack=True)
            return np.allclose(_values(classifier, may_pack=False), packed, atol=1e-4)
    return False


def _values(classifier: Classifier, may_pack: bool) -> np.ndarray:
    classifier.may_pack = may_pack
    return np.concatenate([getattr(each, "leads", each) for each in classifier.logits(TRIAL_TEXTS)])
