"""A defender's trained model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from textsiege.bench.inputs import Inputs
from textsiege.bench.training.maker import Maker, Summary, TimeSearches, Workplace, identity
from textsiege.bench.training.suspects import stand_in_chances, suspects_summary
from textsiege.bench.training.timing import time_updates
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.defenders import model_io as io
from textsiege.defenders.base import Defender, Fitted, Labelled, OwnPace
from textsiege.defenders.composition import (
    network_of,
    network_part,
    predictor_of,
)
from textsiege.defenders.methods.controls import Control
from textsiege.defenders.methods.sent import NegativeRound
from textsiege.defenders.training.batches import SORTED_BATCHES
from textsiege.defenders.training.loop import train
from textsiege.defenders.training.probing import validation_losses
from textsiege.victims.seeding import seed_all

ENDLESS_EPOCHS = 1_000


class ModelMaker(Maker[Defender]):
    noun = "base model"

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        dataset = inputs.dataset
        return stable_hash(
            identity(self.wanted, "" if network_of(self.wanted) else inputs.backbone_key),
            replace(inputs.config.model, backbone=""),  # its contents count, not its name
            (dataset.classes.names, dataset.keys.get("train"), dataset.keys.get("validation")),
            dataset.task.in_training.key_parts,
            (seed, needed, code),
        )

    def build(self, work: Workplace) -> Summary:
        inputs = work.inputs
        dataset = inputs.dataset
        examples = Labelled.of(dataset.task.for_training(dataset.train))
        validation = Labelled.of(sorted(dataset.validation))  # by id, as in its key
        if isinstance(self.wanted, Fitted):
            seed_all(work.seed)
            model = inputs.untrained(self.wanted).to(inputs.device)
            self.wanted.fit(model, examples, validation, work.progress)
            io.save(model, work.folder)
            return {}
        classifier, summary = train(
            self.wanted,
            inputs.training,
            task=dataset.task.in_training,
            examples=examples,
            validation=validation,
            seed=work.seed,
            device=inputs.device,
            needed=work.needed,
            progress=work.progress,
            snapshots=work.snapshots,
        )
        io.save(classifier, work.folder)
        if network_part(self.wanted):  # whose loss is not the one that others are probed by
            return summary
        if isinstance(control := predictor_of(self.wanted), Control):
            validation = validation._replace(texts=list(map(control.kept, validation.texts)))
        scale, batch_size = summary["distance_scale"], inputs.config.model.batch_size
        summary |= validation_losses(classifier, validation, scale, batch_size)
        return summary | suspects_summary(self.wanted, classifier, work)

    def stand_in(self, folder: Path, inputs: Inputs) -> None:
        io.save(inputs.untrained(self.wanted), folder)
        stand_in_chances(self.wanted, folder, inputs.dataset)

    def seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        dataset = inputs.dataset
        training = inputs.training
        if isinstance(self.wanted, Fitted):
            return 0.0  # it has no update to time
        per_update, _ = time_updates(
            lambda progress: train(
                self.wanted,
                replace(training, epochs=ENDLESS_EPOCHS),
                task=dataset.task.in_training,
                examples=Labelled.of(dataset.task.for_training(timed_examples(inputs))),
                validation=Labelled.of(dataset.train[:1]),
                seed=0,
                device=inputs.device,
                needed=needed,
                progress=progress,
            )
        )
        epochs = self.wanted.epochs if isinstance(self.wanted, OwnPace) else None
        epochs = self.wanted.negative_epochs if isinstance(self.wanted, NegativeRound) else epochs
        return (
            per_update
            * (epochs or training.epochs)
            * math.ceil(len(dataset.train) / training.batch_size)
        )


def timed_examples(inputs: Inputs) -> list[Example]:
    """The training examples that the dry run uses."""
    return inputs.dataset.train[: inputs.config.model.batch_size * SORTED_BATCHES]
