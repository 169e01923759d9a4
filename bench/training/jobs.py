"""Each folder of `models/` as a job under its key, with the jobs that it needs first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textsiege.bench.inputs import Inputs
from textsiege.bench.training.adversarial_texts import AdversarialTextsMaker
from textsiege.bench.training.maker import SUMMARY_FILE, Maker, Progress, Workplace
from textsiege.bench.training.mimic import MimicMaker
from textsiege.bench.training.model import ModelMaker
from textsiege.bench.training.stabilizer_transfer import StabilizerTransferMaker
from textsiege.bench.training.synonym_table import SynonymTableMaker
from textsiege.defenders.base import Defender, Need
from textsiege.defenders.composition import is_built_in, parts_of
from textsiege.defenders.methods.stabilizer import StabilizerTransfer
from textsiege.defenders.needs import AdversarialTexts, MimicTraining, SynonymTable
from textsiege.defenders.training.snapshots import Snapshots

MAKERS: dict[type[Need], type[Maker[Any]]] = {
    MimicTraining: MimicMaker,
    SynonymTable: SynonymTableMaker,
    AdversarialTexts: AdversarialTextsMaker,
    StabilizerTransfer: StabilizerTransferMaker,
    Defender: ModelMaker,
}


@dataclass(frozen=True)
class TrainingJob:
    key: str
    maker: Maker[Any]
    seed: int
    needs: tuple["TrainingJob | None", ...] = ()  # for each part of what is made
    noise: float | None = None  # the share of its training labels that are changed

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
        work = Workplace(
            folder, needed, self.seed, inputs.with_noise(self.noise), progress, snapshots
        )
        write_summary(folder, self.maker.build(work), snapshots.seconds)


def maker_of(wanted: Need) -> Maker[Any]:
    return next(maker(wanted) for kind, maker in MAKERS.items() if isinstance(wanted, kind))


def training_job(
    wanted: Need, seed: int, inputs: Inputs, code: str | None = None, noise: float | None = None
) -> TrainingJob:
    """The job that makes `wanted`. `code` is the key of the plug-in that trains, if one does.

    `inputs` already has the `noise`.
    """
    needs = tuple(
        training_job(need, seed, inputs, None if is_built_in(need) else code, noise)
        if need
        else None
        for need in (part.needs() for part in parts_of(wanted))
    )
    maker = maker_of(wanted)
    needed = [job.key if job else None for job in needs]
    return TrainingJob(maker.key(inputs, seed, needed, code), maker, seed, needs, noise)


def write_summary(folder: Path, summary: dict[str, Any], seconds: float) -> None:
    text = json.dumps(summary | {"seconds": round(seconds, 1)}, indent=1)
    (folder / SUMMARY_FILE).write_text(text + "\n", "utf-8")
