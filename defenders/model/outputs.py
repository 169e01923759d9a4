"""What a transformers config says of a model's outputs: their classes, and if one is chosen."""

from typing import Any

from .errors import ModelError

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
            f"a function that turns the number into class scores. {IF_SINGLE_LABEL}"
        )
    if config.num_labels > 1 and (sign := _sign_of_several_labels(config)):
        raise ModelError(
            f"it is a multi-label model ({sign}), so its highest score is not its answer. Attack "
            f"one label, as a function that returns its sigmoid. {IF_SINGLE_LABEL}"
        )


def _sign_of_several_labels(config: Any) -> str | None:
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
