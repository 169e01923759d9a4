"""Build a defender's model: by training it, or by adding another run's Stabilizer prefix."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.migrate import may_have_backbone
from textsiege.bench.store.folder import RunFolder, task_of
from textsiege.bench.training.builder import (
    SUMMARY_FILE,
    ArtifactBuilder,
    BuildContext,
    Summary,
    TimeSearches,
    identity,
    time_updates,
)
from textsiege.core.errors import UsageError, choices
from textsiege.core.examples import Example
from textsiege.core.fingerprints import defender_fingerprint
from textsiege.core.hashing import files_key, stable_hash
from textsiege.core.manifest import REVISIONS, Manifest
from textsiege.core.spans import unmarked
from textsiege.core.text import fields_of
from textsiege.defenders import model_io as io
from textsiege.defenders.base import Defender, LabelledTexts, NonNeuralDefender, OwnSchedule
from textsiege.defenders.composition import network_of, network_part, parts_of, predictor_of
from textsiege.defenders.methods.controls import Control
from textsiege.defenders.methods.sent import FILTERED, PROBABILITIES_FILE, SENT, NegativeRound
from textsiege.defenders.methods.stabilizer import StabilizerTransfer
from textsiege.defenders.model_io import PREFIX_FILE
from textsiege.defenders.training_loop import SORTED_BATCHES, train, validation_losses
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.transformer.classifier import Classifier

ENDLESS_EPOCHS = 1_000


class ModelBuilder(ArtifactBuilder[Defender]):
    noun = "base model"

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        dataset = inputs.dataset
        return stable_hash(
            identity(self.artifact, "" if network_of(self.artifact) else inputs.backbone_key),
            replace(inputs.config.model, backbone=""),  # its contents count, not its name
            (dataset.classes.names, dataset.keys.get("train"), dataset.keys.get("validation")),
            dataset.task.in_training.fingerprint,
            (seed, needed, code),
            *([inputs.start.columns, inputs.start.max_length] if inputs.start else []),
        )

    def build(self, context: BuildContext) -> Summary:
        inputs = context.inputs
        dataset = inputs.dataset
        examples = LabelledTexts.of(dataset.task.data.for_training(dataset.train))
        validation = LabelledTexts.of(sorted(dataset.validation))  # by id, as in its key
        classifier, summary = train(
            self.artifact,
            inputs.training,
            task=dataset.task.in_training,
            examples=examples,
            validation=validation,
            seed=context.seed,
            device=inputs.device,
            needed=context.needed,
            progress=context.progress,
            snapshots=context.snapshots,
            start=inputs.untrained() if inputs.start else None,
        )
        io.save(classifier, context.folder)
        if network_part(self.artifact):  # whose loss cannot be compared with the others'
            return summary
        if isinstance(control := predictor_of(self.artifact), Control):
            validation = validation._replace(texts=list(map(control.kept, validation.texts)))
        scale, batch_size = summary["distance_scale"], inputs.config.model.batch_size
        with context.snapshots.untimed():
            summary |= validation_losses(classifier, validation, scale, batch_size)
        return summary | _sent_summary(self.artifact, classifier, context)

    def write_placeholder(self, folder: Path, inputs: Inputs) -> None:
        io.save(inputs.untrained(self.artifact), folder)
        if isinstance(self.artifact, NegativeRound):
            shape = len(inputs.dataset.train), len(inputs.dataset.classes.names)
            np.save(folder / PROBABILITIES_FILE, np.ones(shape))

    def estimate_seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        dataset = inputs.dataset
        training = inputs.training
        if isinstance(self.artifact, NonNeuralDefender):
            return 0.0  # it has no update to time
        per_update, _ = time_updates(
            lambda progress: train(
                self.artifact,
                replace(training, epochs=ENDLESS_EPOCHS),
                task=dataset.task.in_training,
                examples=LabelledTexts.of(dataset.task.data.for_training(dry_run_examples(inputs))),
                validation=LabelledTexts.of(dataset.train[:1]),
                seed=0,
                device=inputs.device,
                needed=needed,
                progress=progress,
                start=inputs.untrained() if inputs.start else None,
            )
        )
        epochs = self.artifact.epochs if isinstance(self.artifact, OwnSchedule) else None
        if isinstance(self.artifact, NegativeRound):
            epochs = self.artifact.negative_epochs
        batches = math.ceil(len(dataset.train) / training.batch_size)
        return per_update * batches * (epochs or training.epochs)


def dry_run_examples(inputs: Inputs) -> list[Example]:
    """The training examples that the dry run uses."""
    return inputs.dataset.train[: inputs.config.model.batch_size * SORTED_BATCHES]


def _sent_summary(artifact: object, classifier: Classifier, context: BuildContext) -> Summary:
    """Store a round of SENT's probabilities, or list the rows that it takes for mislabelled."""
    dataset = context.inputs.dataset
    for part, needed in zip(parts_of(artifact), context.needed, strict=True):
        if isinstance(part, NegativeRound):
            logits = classifier.logits([example.text for example in dataset.train])
            np.save(context.folder / PROBABILITIES_FILE, softmax(logits, axis=1).astype(np.float32))
        elif isinstance(part, SENT) and needed:
            return _list_suspects(part, np.load(needed / PROBABILITIES_FILE), dataset)
    return {}


def with_row_numbers(suspects: list[dict[str, Any]], inputs: Inputs) -> list[dict[str, Any]]:
    """Add each suspect's current file and row, since a model is reused if rows are reordered."""
    dataset = inputs.dataset
    ids = {each.get("example") for each in suspects}
    places = defaultdict[str | None, dict[str, dict[str, Any]]](dict)  # by id, and then by label
    rows = dataset.task.data.training_rows(dataset, inputs.config.data, inputs.config.more_train)
    for example, row in rows:
        if example.id in ids:  # a text in two files has one id
            place = {"file": Path(row.origin).name, "row": row.position}
            places[example.id].setdefault(dataset.classes.written[example.label], place)
    placed = []
    for suspect in suspects:
        found = places[suspect.get("example")]
        placed.append(suspect | found.get(suspect["label"], next(iter(found.values()), {})))
    return placed


def _list_suspects(sent: SENT, probabilities: np.ndarray, dataset: Dataset) -> Summary:
    labels = np.array([example.label for example in dataset.train])
    refined = sent.refine(probabilities, labels)
    written: Sequence[str] = dataset.classes.written
    suspects = []
    own = probabilities[np.arange(len(labels)), labels]
    for row in sorted(np.flatnonzero(refined != labels), key=own.__getitem__):
        example = dataset.train[row]
        others = (n for n in range(len(written)) if n != example.label)
        suggested = max(others, key=probabilities[row].item)
        texts = fields_of(example.text)
        fields = (unmarked(each)[0] if dataset.task.mark else each for each in texts)
        suspects.append(
            dict(zip(("text", "text_pair"), fields, strict=False))
            | {"label": written[example.label], "suggested_label": written[suggested]}
            | {"label_probability": float(own[row])}
            | {"suggested_probability": float(probabilities[row, suggested])}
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


class StabilizerTransferBuilder(ArtifactBuilder[StabilizerTransfer]):
    noun = "base model"
    runs_here = True

    def read_files(
        self, config: Config, backbone: str, warn: Callable[[str], None]
    ) -> dict[int, Path]:
        return _find_modules(self.artifact, config, backbone)

    def further_inputs(self, inputs: Inputs) -> Any:
        manifest = RunFolder(Path(self.artifact.run)).read_manifest()
        return defender_fingerprint(
            manifest, _source_name(self.artifact, manifest), task_of(manifest)
        )

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        folder = inputs.artifact_files[self.artifact][seed]
        return stable_hash(REVISIONS["training"], files_key(folder, [folder / PREFIX_FILE]), needed)

    def build(self, context: BuildContext) -> Summary:
        victim = context.load_needed_model()
        source = context.inputs.artifact_files[self.artifact][context.seed]
        io.attach_stored_prefix(victim, source)
        io.save(victim, context.folder)
        return {"borrowed_seconds": json.loads((source / SUMMARY_FILE).read_bytes())["seconds"]}


def _find_modules(artifact: StabilizerTransfer, config: Config, backbone: str) -> dict[int, Path]:
    """The model folder for each of this run's seeds. `backbone` is the key of its files."""
    store = RunFolder(Path(artifact.run))
    if not store.path.exists():
        raise UsageError(
            f"stabilizer-transfer takes its module from {artifact.run}, which does not exist. "
            "First do the run that trains the Stabilizer, or name its folder as `run`.",
            "transfer-run-missing",
        )
    manifest = store.read_manifest()
    name = _source_name(artifact, manifest)
    their_model = manifest.config["model"]
    same_files = may_have_backbone(manifest, config.model.backbone, backbone)
    if not same_files or their_model["layers"] != config.model.layers:
        raise UsageError(
            f"the module in {artifact.run} is for {manifest.backbone}, with model.layers "
            f"{their_model['layers'] or 'unset'}, and fits no other backbone. "
            "Use the same model.backbone and model.layers in both runs.",
            "transfer-other-backbone",
        )
    folders = {
        model.seed: store.weights_of(model) for model in manifest.models if model.defender == name
    }
    if len(folders) == 1:
        folders = dict.fromkeys(config.seeds, *folders.values())
    for seed in config.seeds:
        if seed not in folders or not (folders[seed] / PREFIX_FILE).exists():
            raise UsageError(
                f'{artifact.run} has no trained "{name}" for seed {seed}. Finish that run, with '
                "this run's seeds or with a single one.",
                "transfer-seed-missing",
            )
    return folders


def _source_name(artifact: StabilizerTransfer, manifest: Manifest) -> str:
    names = [
        table["name"]
        for table in manifest.config["defenders"]
        if table["kind"] == "stabilizer" and "with" not in table  # or its row would hide that
    ]
    if not names:
        raise UsageError(
            f'{artifact.run} has no Stabilizer. Name a run with a plain kind = "stabilizer".',
            "transfer-no-stabilizer",
        )
    if artifact.defender is None and len(names) == 1:
        return names[0]
    if artifact.defender is None or artifact.defender not in names:
        raise UsageError(
            f"`defender` must be the name of one Stabilizer in {artifact.run}. "
            + choices(artifact.defender or "", names),
            "transfer-which-stabilizer",
        )
    return artifact.defender
