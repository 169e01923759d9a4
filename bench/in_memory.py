"""A model and data that are Python objects, in the forms that a run takes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from textsiege.defenders.model.classifier import TRIAL_TEXTS, Classifier
from textsiege.defenders.model.io import as_classifier
from textsiege.defenders.model.outputs import check_single_label
from textsiege.defenders.victims.external import Function

from .display import Display
from .errors import UsageError, as_usage_error
from .models.doubts import doubts_about


def data_file(data: Any, scratch: Path) -> Path:
    if isinstance(data, str | PathLike):
        return Path(data)
    if hasattr(data, "features"):  # a `datasets.Dataset`, whose class names Parquet keeps
        data.to_parquet(scratch / "data.parquet")
        return scratch / "data.parquet"
    try:
        frame = data if isinstance(data, pd.DataFrame) else _frame(data)
        frame.to_json(
            scratch / "data.jsonl",
            orient="records",
            lines=True,
            double_precision=15,  # the default would round a label up to its threshold
            default_handler=str,
        )
    except (TypeError, ValueError) as error:
        raise UsageError(
            "`data` must be a file, a DataFrame, one split of a data set, or a list of "
            f"(text, label), of (text, text_pair, label) or of dictionaries: {error}."
        ) from error
    return scratch / "data.jsonl"


def _frame(data: Any) -> pd.DataFrame:
    if isinstance(data, Mapping):
        return pd.DataFrame(dict(data))
    rows = list(data)
    if all(isinstance(row, Mapping) for row in rows):
        return pd.DataFrame(rows)
    if any(isinstance(row, str) for row in rows):
        raise ValueError("it has texts without labels")
    flat = [(*row[0], row[1]) if isinstance(row[0], tuple) else tuple(row) for row in rows]
    columns = ["text", "text_pair", "label"] if len(flat[0]) == 3 else ["text", "label"]
    return pd.DataFrame(flat, columns=columns)


@contextmanager
def as_function(
    model: Any, tokenizer: Any, max_length: int | None
) -> Iterator[tuple[Function, str]]:
    """Yield the model as a victim function, and its device. Dropout is off meanwhile."""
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
                yield Function.of(scores), "auto"
        else:
            if not hasattr(model, "config"):
                raise UsageError(
                    "`model` is no transformers model. Pass a function, and no tokenizer."
                )
            classifier = _classifier(model, tokenizer, max_length)
            device = classifier.device
            yield (
                Function(classifier.logits, classifier.classes, behind=classifier),
                {"cuda": str(device), "mps": "mps"}.get(device.type, "cpu"),
            )
    finally:
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode


def _classifier(model: Any, tokenizer: Any, max_length: int | None) -> Classifier:
    with as_usage_error("evaluate", type(model).__name__):
        check_single_label(model.config)
        # A tokenizer keeps the truncation that it was last called with.
        classifier = as_classifier(model, deepcopy(tokenizer), max_length).eval()
    classifier.may_pack = _packs_faithfully(classifier)
    for doubt in doubts_about(classifier):
        Display().warn(f"{type(model).__name__}: {doubt}")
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
            plain = classifier(classifier.batch(classifier.read(TRIAL_TEXTS))).cpu()
            return np.allclose(plain, classifier.logits(TRIAL_TEXTS), atol=1e-4)
    return False
