"""SENT's models, and the training rows that it takes for mislabelled."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from textsiege.bench.data.added_rows import training_rows
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.inputs import Inputs
from textsiege.bench.training.maker import Summary, Workplace
from textsiege.core.spans import unmarked
from textsiege.core.text import fields_of
from textsiege.defenders.composition import parts_of
from textsiege.defenders.methods.sent import CHANCES_FILE, FILTERED, SENT, NegativeRound
from textsiege.victims.transformer.classifier import Classifier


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


def with_places(suspects: list[dict[str, Any]], inputs: Inputs) -> list[dict[str, Any]]:
    """Each with its file and row as they are now, since a model outlives a sorting of the rows."""
    dataset = inputs.dataset
    wanted = {each.get("example") for each in suspects}
    places = defaultdict[str | None, dict[str, dict[str, Any]]](dict)  # by id, and then by label
    for example, row in training_rows(inputs.config, dataset):
        if example.id in wanted:  # a text in two files has one id
            place = {"file": Path(row.origin).name, "row": row.position}
            places[example.id].setdefault(dataset.classes.written[example.label], place)
    placed = []
    for suspect in suspects:
        found = places[suspect.get("example")]
        placed.append(suspect | found.get(suspect["label"], next(iter(found.values()), {})))
    return placed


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
            | {"example": example.id}
        )
    summary: Summary = {"suspects": suspects, "suspected": len(suspects)}
    if dataset.noisy:
        found = sum(each["was_changed"] is True for each in suspects)
        summary["filter_recall"] = 100 * found / len(dataset.noisy)
        summary["filter_precision"] = 100 * found / len(suspects) if suspects else None
    return summary
