"""Each folder of `models/` as a job under its key, with the jobs that it needs first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textsiege.bench.inputs import Inputs
from textsiege.bench.training.artifacts import (
    AdversarialTextsBuilder,
    EditTableBuilder,
    MimicBuilder,
    SynonymTableBuilder,
)
from textsiege.bench.training.builder import SUMMARY_FILE, ArtifactBuilder, BuildContext
from textsiege.bench.training.models import ModelBuilder, StabilizerTransferBuilder
from textsiege.defenders.base import Artifact, Defender, Progress
from textsiege.defenders.composition import is_built_in, parts_of
from textsiege.defenders.methods.ada import AdversarialTexts
from textsiege.defenders.methods.edit_training import EditTable
from textsiege.defenders.methods.love import MimicTraining
from textsiege.defenders.methods.stabilizer import StabilizerTransfer
from textsiege.defenders.methods.synonyms import SynonymTable
from textsiege.defenders.snapshots import Snapshots

BUILDERS: dict[type[Artifact], type[ArtifactBuilder[Any]]] = {
    MimicTraining: MimicBuilder,
    EditTable: EditTableBuilder,
    SynonymTable: SynonymTableBuilder,
    AdversarialTexts: AdversarialTextsBuilder,
    StabilizerTransfer: StabilizerTransferBuilder,
    Defender: ModelBuilder,
}


@dataclass(frozen=True)
class TrainingJob:
    key: str
    builder: ArtifactBuilder[Any]
    seed: int
    needs: tuple["TrainingJob | None", ...] = ()  # for each part of what is made
    noise: float | None = None  # the share of its training labels that are changed
    start: str | None = None  # the row whose checkpoint it goes on from

    @property
    def runs_here(self) -> bool:
        return self.builder.runs_here or self.start is not None  # no worker has the user's files

    def own_inputs(self, inputs: Inputs) -> Inputs:
        return inputs.with_noise(self.noise).starting_from(self.start)

    def with_prerequisites(self) -> Iterator["TrainingJob"]:
        """The jobs that this one needs, and then itself. One that is needed twice comes twice."""
        for needed in filter(None, self.needs):
            yield from needed.with_prerequisites()
        yield self

    def run(
        self,
        folder: Path,
        needed: Sequence[Path | None],
        inputs: Inputs,
        progress: Progress,
        snapshots: Snapshots,
    ) -> None:
        context = BuildContext(
            folder, needed, self.seed, self.own_inputs(inputs), progress, snapshots
        )
        write_summary(folder, self.builder.build(context), snapshots.seconds)


def builder_for(artifact: Artifact) -> ArtifactBuilder[Any]:
    return next(
        builder(artifact) for kind, builder in BUILDERS.items() if isinstance(artifact, kind)
    )


def training_job(
    artifact: Artifact,
    seed: int,
    inputs: Inputs,
    code: str | None = None,
    noise: float | None = None,
    start: str | None = None,
) -> TrainingJob:
    """The job that builds `artifact`. `code` is the key of the plug-in that trains, if one does.

    `inputs` already has the `noise` and the `start`.
    """
    needs = tuple(
        training_job(need, seed, inputs, None if is_built_in(need) else code, noise, start)
        if need
        else None
        for need in (part.needs() for part in parts_of(artifact))
    )
    builder = builder_for(artifact)
    needed = [job.key if job else None for job in needs]
    return TrainingJob(builder.key(inputs, seed, needed, code), builder, seed, needs, noise, start)


def write_summary(folder: Path, summary: dict[str, Any], seconds: float) -> None:
    text = json.dumps(summary | {"seconds": round(seconds, 1)}, indent=1)
    (folder / SUMMARY_FILE).write_text(text + "\n", "utf-8")
