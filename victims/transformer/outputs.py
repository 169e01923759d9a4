"""What a transformers config says of a model's outputs: their classes, and if they overlap."""

import math
from typing import Any

from textsiege.core.errors import ModelError

# In place of an output's number, for a class that is not the positive one of a detector:
THE_REST = -1  # all its other outputs together
ITS_ABSENCE = -2  # the other side of a multi-label model's sigmoid
SINGLE_LABEL = "single_label_classification"
IF_SINGLE_LABEL = f'If it does choose one class, set "problem_type": "{SINGLE_LABEL}" in its config'
# The labels of the Jigsaw toxicity data, which overlap, and have none for a harmless text.
TOXICITY_LABELS = {
    "toxic", "toxicity", "severe_toxic", "severe_toxicity", "obscene", "threat", "insult",
    "identity_hate", "identity_attack", "sexual_explicit",
}  # fmt: skip


def class_names(config: Any) -> list[str]:
    """In the order of the logits. A single logit is that of the second of two classes."""
    names = [str(config.id2label[index]) for index in sorted(config.id2label)]
    if len(names) != 1:
        return names
    return ["LABEL_0", "LABEL_1"] if names == ["LABEL_0"] else [f"not {names[0]}", *names]


def check_single_label(config: Any) -> None:
    if config.problem_type == "regression":
        raise ModelError(
            "its problem_type is regression, so its output is a number and no class. Attack it as "
            f"a function that turns the number into class scores. {IF_SINGLE_LABEL}",
            "regression-model",
        )
    if config.num_labels > 1 and (sign := _multi_label_evidence(config)):
        raise ModelError(
            f"it is a multi-label model ({sign}), so its highest score is not its answer. Attack "
            f'one label: name it as `positive` of the task "detection", or give a function that '
            f"returns its sigmoid. {IF_SINGLE_LABEL}",
            "multi-label-model",
        )


def check_outputs(config: Any, is_detector: bool) -> bool:
    """Whether the model is multi-label. Only a detector accepts that, by taking one label."""
    has_labels = is_detector and is_multi_label(config) and config.problem_type != "regression"
    if not has_labels:
        check_single_label(config)
    return has_labels


def _multi_label_evidence(config: Any) -> str | None:
    if config.problem_type is not None:
        return None if config.problem_type == SINGLE_LABEL else "its problem_type says so"
    if str(getattr(config, "function_to_apply", "")).lower() == "sigmoid":
        return "its function_to_apply is sigmoid"
    for architecture in config.architectures or ():
        if "multilabel" in architecture.lower():
            return f"it was saved as {architecture}"
    names = {name.lower() for name in class_names(config)}
    if names <= TOXICITY_LABELS and len(names) >= 5:
        return "its labels overlap, and none is for a harmless text"
    return None


def is_multi_label(config: Any) -> bool:
    return config.num_labels > 1 and _multi_label_evidence(config) is not None


def select_columns(logits: Any, columns: list[int]) -> Any:
    """A tensor's columns for the data's classes. Those that are not named share the rest."""
    if min(columns) >= 0:
        return logits[:, columns]
    named = max(columns)
    others = [column for column in range(logits.shape[1]) if column != named]
    rest = logits[:, others].logsumexp(dim=1) if THE_REST in columns else 0 * logits[:, named]
    chosen = logits[:, [named] * len(columns)].clone()
    unnamed = [place for place, column in enumerate(columns) if column < 0]
    chosen[:, unnamed] = (rest - math.log(len(unnamed))).unsqueeze(1)
    return chosen
