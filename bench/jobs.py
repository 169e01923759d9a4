"""The work before the attacks: train one model, and predict one test split."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.defenders import folders
from textsiege.defenders.classifier import Classifier
from textsiege.defenders.mimic_training import MimicTraining
from textsiege.defenders.training import Labelled, train

from .dataset import Example
from .inputs import Inputs
from .plan import TrainingJob


def train_into(
    folder: Path,
    job: TrainingJob,
    needed: Path | None,
    inputs: Inputs,
    progress: Callable[[int, int], None],
) -> None:
    assert inputs.backbone is not None
    started, dataset, source = time.monotonic(), inputs.dataset, inputs.backbone.folder
    training = replace(inputs.config.model, backbone=str(source))
    summary: dict[str, Any] = {}
    if isinstance(job.method, MimicTraining):
        backbone = folders.from_backbone(source, dataset.classes.names, training.max_length)
        mimic = job.method.train(backbone.tokenizer, backbone.table.to(inputs.device), progress)
        mimic.save(folder / folders.MIMIC_FILE)
    else:
        classifier, summary = train(
            job.method,
            training,
            classes=dataset.classes.names,
            examples=_labelled(dataset.train),
            validation=_labelled(dataset.validation),
            seed=job.seed,
            device=inputs.device,
            needed=needed,
            progress=progress,
        )
        folders.save(classifier, folder)
    summary["seconds"] = round(time.monotonic() - started, 1)
    (folder / "training.json").write_text(json.dumps(summary, indent=1) + "\n", "utf-8")


def predict(
    classifier: Classifier, test: Sequence[Example], progress: Callable[[int, int], None]
) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for start in range(0, len(test), 512):
        part = test[start : start + 512]
        rows += [
            {
                "example": example.id,
                "label": example.label,
                "prediction": int(logits.argmax()),
                "logits": logits.round(5).tolist(),
            }
            for example, logits in zip(part, classifier.logits(_labelled(part).texts), strict=True)
        ]
        progress(len(rows), len(test))
    return rows


def _labelled(examples: Sequence[Example]) -> Labelled:
    return Labelled([each.text for each in examples], [each.label for each in examples])
