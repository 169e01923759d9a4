"""Signs that a user's model is not what it is taken for, where nothing proves it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from textsiege.bench.models.folders import is_adapter
from textsiege.defenders.model.adapters import ADAPTER_CONFIG
from textsiege.defenders.model.classifier import TRIAL_TEXTS, Classifier
from textsiege.defenders.model.outputs import IF_SINGLE_LABEL

SURE_NO = -3.0  # the logit of a sigmoid under 5%


def doubts_about(classifier: Classifier, folder: Path | None = None) -> Iterator[str]:
    if _denies_every_label(classifier):
        yield (
            "every logit is far below 0 on ordinary texts, as in a multi-label model, whose "
            f"highest score is not its answer. {IF_SINGLE_LABEL}."
        )
    if folder and (folder / ADAPTER_CONFIG).exists() and not is_adapter(folder):
        yield (
            "its folder has an adapter beside the whole model, and only the whole model is loaded. "
            "To attack the adapter, move it to a folder of its own."
        )


def _denies_every_label(classifier: Classifier) -> bool:
    """Training under a softmax gives no reason to push all the logits down."""
    if classifier.model.config.problem_type is None:
        with suppress(Exception):  # a fault of the model's own shows later
            return bool(classifier.logits(TRIAL_TEXTS).max() < SURE_NO)
    return False
