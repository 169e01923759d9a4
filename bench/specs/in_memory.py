"""A model that is a Python object, as the function that a run takes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from textsiege.bench.display import Display
from textsiege.bench.specs.transformer import checkpoint_warnings
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.core.task import Task
from textsiege.defenders.model_io import as_classifier
from textsiege.tasks.registry import DEFAULT_KIND, RECOGNISABLE, TASKS
from textsiege.victims.settings import BlackBox, Function
from textsiege.victims.transformer.classifier import PROBE_TEXTS, Classifier
from textsiege.victims.transformer.outputs import is_multi_label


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
            is_other = classifier.emits_tags or is_multi_label(model.config)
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
    with as_usage_error("evaluate", name):
        for each in RECOGNISABLE:
            is_for = each.models.recognises_model(model)
            if task and is_for != (task.kind == each.kind):
                verb = "is" if is_for else "is not"
                raise ValueError(f"it {verb} a model for {each.kind}. Check task.kind")
            task = task or (each if is_for else None)
        models = (task or TASKS[DEFAULT_KIND]()).models
        # A tokenizer keeps the truncation that it was last called with.
        classifier = as_classifier(model, deepcopy(tokenizer), max_length, models.networks()).eval()
        has_labels = models.check_outputs(classifier)
    classifier.may_pack = _packs_faithfully(classifier)
    if classifier.is_plain and not has_labels:
        for warning in checkpoint_warnings(classifier):
            Display().warn(f"{name}: {warning}")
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
    return np.concatenate([getattr(each, "leads", each) for each in classifier.logits(PROBE_TEXTS)])
