"""What an earlier release got wrong for a checkpoint. Only those results get new keys."""

from contextlib import suppress
from typing import Literal

import torch

from textsiege.defenders.model.classifier import TRIAL_TEXTS, Classifier
from textsiege.defenders.model.families import needs_ids

Correction = Literal["batches", "gradients", "int8"]

# They were searched in float32, under the name of int8.
ONCE_UNQUANTISED = ("gpt2", "gpt-sw3", "openai-gpt", "t5", "mt5", "umt5")


def corrections_for(classifier: Classifier) -> frozenset[Correction]:
    applies: dict[Correction, bool] = {
        "batches": _refused_batches(classifier),
        "gradients": _had_wrong_gradients(classifier),
        "int8": classifier.model.config.model_type in ONCE_UNQUANTISED,
    }
    return frozenset(name for name in applies if applies[name])


@torch.no_grad()
def _refused_batches(classifier: Classifier) -> bool:
    """A decoder with no padding token in its config, whose searches all ended in errors."""
    if classifier.model.config.pad_token_id is None:
        with suppress(Exception):  # a fault of the model's own shows later
            try:
                classifier(classifier.batch(classifier.read(TRIAL_TEXTS[:1] * 2)))
            except ValueError:
                return True
    return False


def _had_wrong_gradients(classifier: Classifier) -> bool:
    """Given embeddings alone, some raised an error, and a decoder read a final padding token."""
    model = classifier.model
    if hasattr(model, "score"):
        [row] = classifier.read(TRIAL_TEXTS[:1])
        return row.ids[-1] == model.config.pad_token_id
    return needs_ids(model)
