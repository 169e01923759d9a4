"""SENT's models, and the training rows that it takes for mislabelled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from textsiege.bench.data.dataset import Dataset
from textsiege.core.spans import unmarked
from textsiege.core.text import fields_of
from textsiege.defenders.composition import parts_of
from textsiege.defenders.methods.sent import CHANCES_FILE, FILTERED, SENT, NegativeRound
from textsiege.defenders.model.classifier import Classifier

from .maker import Summary, Workplace


def suspects_summary(wanted: object, classifier: Classifier, work: Workplace) -> Summary:
    """Store a round's probabilities, or list what the last round's made of the labels."""
    dataset = work.inputs.dataset
    for part, needed in zip(parts_of(wanted), work.needed, strict=True):
        if isinstance(part, NegativeRound):
            logits = classifier.logits([example.text for example in dataset.train])
            np.save(work.folder / CHANCES_FILE, softmax(logits, axis=1).astype(np.float32))
        elif isinstance(part, SENT) and needed:
            return _listed(part, np.load(needed / CHANCES_FILE), dataset)
    return {}


def stand_in_chances(wanted: object, folder: Path, dataset: Dataset) -> None:
    if isinstance(wanted, NegativeRound):
        np.save(folder / CHANCES_FILE, np.ones((len(dataset.train), len(dataset.classes.names))))


def _listed(sent: SENT, chances: np.ndarray, dataset: Dataset) -> Summary:
    labels = np.array([example.label for example in dataset.train])
    refined = sent.refined(chances, labels)
    written: Sequence[str] = dataset.classes.written
    suspects = []
    for row in sorted(np.flatnonzero(refined != labels), key=lambda row: chances[row, labels[row]]):
        example = dataset.train[row]
        suggested = max(
            (n for n in range(len(written)) if n != example.label), key=chances[row].__getitem__
        )
        fields = (
            unmarked(each)[0] if dataset.task.mark else each for each in fields_of(example.text)
        )
        suspects.append(
            dict(zip(("text", "text_pair"), fields, strict=False))
            | {"label": written[example.label], "suggested_label": written[suggested]}
            | {"label_probability": float(chances[row, example.label])}
            | {"suggested_probability": float(chances[row, suggested])}
            | {"action": "dropped" if refined[row] == FILTERED else "relabelled"}
            | ({"was_changed": example.id in dataset.noisy} if dataset.noisy else {})
        )
    summary: Summary = {"suspects": suspects, "suspected": len(suspects)}
    if dataset.noisy:
        found = sum(each["was_changed"] is True for each in suspects)
        summary["filter_recall"] = 100 * found / len(dataset.noisy)
        summary["filter_precision"] = 100 * found / len(suspects) if suspects else None
    return summary
