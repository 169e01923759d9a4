"""Do one training job: fill its folder of `models/`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.bench.inputs import Inputs
from textsiege.core.examples import Example
from textsiege.defenders.base import Labelled
from textsiege.defenders.methods.stabilizer import StabilizerTransfer
from textsiege.defenders.model import io
from textsiege.defenders.model.classifier import Classifier
from textsiege.defenders.model.synonyms import SYNONYMS_FILE
from textsiege.defenders.model.vocabulary import whole_words
from textsiege.defenders.needs import TEXTS_FILE, AdversarialTexts, SynonymTable
from textsiege.defenders.training.loop import train
from textsiege.defenders.training.mimic_training import MimicTraining
from textsiege.defenders.training.probing import validation_losses
from textsiege.defenders.training.snapshots import Snapshots

from .job import TrainingJob
from .prerequisites import adversarial_texts, synonym_table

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
            mimic.save(folder / io.MIMIC_FILE)
        case SynonymTable():
            synonyms = synonym_table(method, whole_words(untrained(inputs).tokenizer), inputs)
            (folder / SYNONYMS_FILE).write_text(json.dumps(synonyms), "utf-8")
        case AdversarialTexts():
            victim = io.load(needed[0]).to(inputs.device)
            texts, summary = adversarial_texts(
                method, victim, job.seed, inputs, progress, snapshots
            )
            (folder / TEXTS_FILE).write_text(json.dumps(texts), "utf-8")
        case StabilizerTransfer():
            victim = io.load(needed[0])
            victim.prefix = io.load_prefix(inputs.modules[method][job.seed])
            io.save(victim, folder)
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
            io.save(classifier, folder)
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
    return io.from_backbone(inputs.backbone.folder, classes, model.max_length, model.layers)


def labelled(examples: Sequence[Example]) -> Labelled:
    return Labelled([each.text for each in examples], [each.label for each in examples])
