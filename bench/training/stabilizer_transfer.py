"""The baseline, behind a Stabilizer module that another run trained."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from textsiege.bench.config.schema import Config
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import REVISIONS, files_key
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.maker import SUMMARY_FILE, Maker, Summary, Workplace
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import stable_hash
from textsiege.defenders import model_io as io
from textsiege.defenders.methods.stabilizer import StabilizerTransfer
from textsiege.defenders.model_io import PREFIX_FILE
from textsiege.reports.fingerprints import defender_fingerprint
from textsiege.reports.manifest import Manifest


class StabilizerTransferMaker(Maker[StabilizerTransfer]):
    noun = "base model"
    runs_here = True

    def read_files(
        self, config: Config, backbone: str, warn: Callable[[str], None]
    ) -> dict[int, Path]:
        return _find_modules(self.wanted, config, backbone)

    def further_inputs(self, inputs: Inputs) -> Any:
        manifest = RunFolder(Path(self.wanted.run)).read_manifest()
        return defender_fingerprint(manifest, _name(self.wanted, manifest))

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        folder = inputs.need_files[self.wanted][seed]
        return stable_hash(REVISIONS["training"], files_key(folder, [folder / PREFIX_FILE]), needed)

    def build(self, work: Workplace) -> Summary:
        [baseline] = filter(None, work.needed)
        victim = io.load(baseline, head=work.inputs.head)
        source = work.inputs.need_files[self.wanted][work.seed]
        io.attach_stored_prefix(victim, source)
        io.save(victim, work.folder)
        return {"borrowed_seconds": json.loads((source / SUMMARY_FILE).read_bytes())["seconds"]}


def _find_modules(wanted: StabilizerTransfer, config: Config, backbone: str) -> dict[int, Path]:
    """The model folder for each of this run's seeds. `backbone` is the key of its files."""
    store = RunFolder(Path(wanted.run))
    if not store.path.exists():
        raise UsageError(
            f"stabilizer-transfer takes its module from {wanted.run}, which does not exist. "
            "First do the run that trains the Stabilizer, or name its folder as `run`."
        )
    manifest = store.read_manifest()
    name = _name(wanted, manifest)
    their_model = manifest.config["model"]
    same_files = (
        manifest.backbone_files == backbone
        if manifest.backbone_files and not manifest.migrated_from
        else manifest.backbone_files == backbone or their_model["backbone"] == config.model.backbone
    )
    if not same_files or their_model["layers"] != config.model.layers:
        raise UsageError(
            f"the module in {wanted.run} is for {manifest.backbone}, with model.layers "
            f"{their_model['layers'] or 'unset'}, and fits no other backbone. "
            "Use the same model.backbone and model.layers in both runs."
        )
    folders = {
        model.seed: store.weights_of(model) for model in manifest.models if model.defender == name
    }
    if len(folders) == 1:
        folders = dict.fromkeys(config.seeds, *folders.values())
    for seed in config.seeds:
        if seed not in folders or not (folders[seed] / PREFIX_FILE).exists():
            raise UsageError(
                f'{wanted.run} has no trained "{name}" for seed {seed}. Finish that run, with '
                "this run's seeds or with a single one."
            )
    return folders


def _name(wanted: StabilizerTransfer, manifest: Manifest) -> str:
    names = [
        table["name"]
        for table in manifest.config["defenders"]
        if table["kind"] == "stabilizer" and "with" not in table  # or its row would hide that
    ]
    if not names:
        raise UsageError(
            f'{wanted.run} has no Stabilizer to move. Name a run with a plain kind = "stabilizer".'
        )
    if wanted.defender is None and len(names) == 1:
        return names[0]
    if wanted.defender is None or wanted.defender not in names:
        raise UsageError(
            f"`defender` must be the name of one Stabilizer in {wanted.run}. "
            + choices(wanted.defender or "", names)
        )
    return wanted.defender
