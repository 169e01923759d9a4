"""The work before the attacks: fill one folder of `models/`, and predict one test split."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.attackers.base import Victim
from textsiege.attackers.faults import blames_the_machine
from textsiege.defenders import folders
from textsiege.defenders.classifier import Classifier
from textsiege.defenders.mimic_training import MimicTraining
from textsiege.defenders.needs import SYNONYMS_FILE, TEXTS_FILE, AdversarialTexts, SynonymTable
from textsiege.defenders.probing import validation_losses
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.stabilizer import StabilizerTransfer
from textsiege.defenders.training import Labelled, train
from textsiege.defenders.vocabulary import whole_words

from .dataset import Example
from .inputs import Inputs
from .plugins import located_cause
from .supplies import adversarial_texts, synonym_table
from .training_jobs import TrainingJob

PREDICTED_TOGETHER = 512
SUMMARY_FILE = "training.json"

Progress = Callable[[int, int], None]


def train_into(
    folder: Path,
    job: TrainingJob,
    needed: Sequence[Any],
    inputs: Inputs,
    progress: Progress,
    snapshots: Snapshots,
) -> None:
    """`needed` has the folder of each of the job's needs."""
    assert inputs.backbone is not None
    method, summary = job.method, dict[str, Any]()
    match method:
        case MimicTraining():
            backbone = untrained(inputs)
            table = backbone.table.to(inputs.device)
            mimic = method.train(backbone.tokenizer, table, progress, snapshots)
            mimic.save(folder / folders.MIMIC_FILE)
        case SynonymTable():
            synonyms = synonym_table(method, whole_words(untrained(inputs).tokenizer), inputs)
            (folder / SYNONYMS_FILE).write_text(json.dumps(synonyms), "utf-8")
        case AdversarialTexts():
            victim = folders.load(needed[0]).to(inputs.device)
            texts, summary = adversarial_texts(
                method, victim, job.seed, inputs, progress, snapshots
            )
            (folder / TEXTS_FILE).write_text(json.dumps(texts), "utf-8")
        case StabilizerTransfer():
            victim = folders.load(needed[0])
            victim.prefix = folders.load_prefix(inputs.modules[method][job.seed])
            folders.save(victim, folder)
        case _:
            classifier, summary = train(
                method,
                replace(inputs.config.model, backbone=str(inputs.backbone.folder)),
                classes=inputs.dataset.classes.names,
                examples=labelled(inputs.dataset.train),
                validation=labelled(inputs.dataset.validation),
                seed=job.seed,
                device=inputs.device,
                needed=needed,
                progress=progress,
                snapshots=snapshots,
            )
            folders.save(classifier, folder)
            summary |= validation_losses(
                classifier,
                labelled(sorted(inputs.dataset.validation)),  # by id, which shuffles them
                summary["distance_scale"],
                inputs.config.model.batch_size,
            )
    write_summary(folder, summary, snapshots.seconds)


def write_summary(folder: Path, summary: dict[str, Any], seconds: float) -> None:
    text = json.dumps(summary | {"seconds": round(seconds, 1)}, indent=1)
    (folder / SUMMARY_FILE).write_text(text + "\n", "utf-8")


def untrained(inputs: Inputs) -> Classifier:
    assert inputs.backbone is not None
    model, classes = inputs.config.model, inputs.dataset.classes.names
    return folders.from_backbone(inputs.backbone.folder, classes, model.max_length, model.layers)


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
