"""The work before the attacks: train one model, and predict one test split."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.attackers.base import Victim
from textsiege.attackers.faults import blames_the_machine
from textsiege.defenders import folders
from textsiege.defenders.mimic_training import MimicTraining
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.training import Labelled, train

from .dataset import Example
from .inputs import Inputs
from .plan import TrainingJob
from .plugins import located_cause

PREDICTED_TOGETHER = 512


def train_into(
    folder: Path,
    job: TrainingJob,
    needed: Path | None,
    inputs: Inputs,
    progress: Callable[[int, int], None],
    snapshots: Snapshots,
) -> None:
    assert inputs.backbone is not None
    dataset, source = inputs.dataset, inputs.backbone.folder
    training = replace(inputs.config.model, backbone=str(source))
    summary: dict[str, Any] = {}
    if isinstance(job.method, MimicTraining):
        backbone = folders.from_backbone(source, dataset.classes.names, training.max_length)
        table = backbone.table.to(inputs.device)
        mimic = job.method.train(backbone.tokenizer, table, progress, snapshots)
        mimic.save(folder / folders.MIMIC_FILE)
    else:
        classifier, summary = train(
            job.method,
            training,
            classes=dataset.classes.names,
            examples=labelled(dataset.train),
            validation=labelled(dataset.validation),
            seed=job.seed,
            device=inputs.device,
            needed=needed,
            progress=progress,
            snapshots=snapshots,
        )
        folders.save(classifier, folder)
    summary["seconds"] = round(snapshots.seconds, 1)
    (folder / "training.json").write_text(json.dumps(summary, indent=1) + "\n", "utf-8")


def predict(
    classifier: Victim, test: Sequence[Example], progress: Callable[[int, int], None]
) -> Iterator[dict[str, Any]]:
    for start in range(0, len(test), PREDICTED_TOGETHER):
        part = test[start : start + PREDICTED_TOGETHER]
        try:
            yield from _predictions(classifier, part)
        except Exception:
            rows = [_prediction_or_error(classifier, example) for example in part]
            if start == 0 and all("error" in row for row in rows):
                raise  # the fault is the model's, and no example's
            yield from rows
        progress(start + len(part), len(test))


def _predictions(classifier: Victim, examples: Sequence[Example]) -> list[dict[str, Any]]:
    return [
        {
            "example": example.id,
            "label": example.label,
            "prediction": int(logits.argmax()),
            "logits": logits.round(5).tolist(),
        }
        for example, logits in zip(
            examples, classifier.logits(labelled(examples).texts), strict=True
        )
    ]


def _prediction_or_error(classifier: Victim, example: Example) -> dict[str, Any]:
    try:
        return _predictions(classifier, [example])[0]
    except Exception as error:
        if blames_the_machine(error):
            raise
        unscored = {"prediction": None, "logits": None, "error": located_cause(error)}
        return {"example": example.id, "label": example.label, **unscored}


def labelled(examples: Sequence[Example]) -> Labelled:
    return Labelled([each.text for each in examples], [each.label for each in examples])
