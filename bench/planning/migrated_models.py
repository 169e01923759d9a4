"""The models of an earlier format's folder: its trained ones are reused, and its others known."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from textsiege.attackers.stored_settings import OF_THE_DATA
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import REVISIONS, files_key
from textsiege.bench.models.folders import is_adapter, model_files
from textsiege.bench.models.hub import ModelFiles
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.adversarial_texts import AdversarialTextsMaker
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.stabilizer_transfer import StabilizerTransferMaker
from textsiege.bench.training.synonym_table import SynonymTableMaker
from textsiege.core.hashing import stable_hash
from textsiege.defenders.model.adapters import ADAPTER_CONFIG
from textsiege.defenders.model.pretrained import TOKENIZER_FILES
from textsiege.defenders.model.synonyms import SYNONYMS_FILE
from textsiege.reports.fingerprints import defender_inputs
from textsiege.reports.manifest import Manifest

# The only files of a model that formats 1 and 2 hashed.
HASHED_FILES = (
    "config.json", "*.safetensors", "model.safetensors.index.json", "tokenizer*", "vocab.*",
    "merges.txt", "special_tokens_map.json", "added_tokens.json", "*.model",
)  # fmt: skip
# The parts of a fingerprint that those formats lack, or worked out otherwise.
NOT_RECORDED = ("backbone", "files", "further files", "reading", "revision")

Jobs = dict[tuple[str, int], TrainingJob]  # by defender and seed


def as_recorded(files: ModelFiles, manifest: Manifest) -> ModelFiles:
    """The files, with their hash as this manifest's format worked it out."""
    if manifest.migrated_from is None:
        return files
    further = (*TOKENIZER_FILES, ADAPTER_CONFIG) if is_adapter(files.folder) else ()
    key = files_key(files.folder, model_files(files.folder, (*HASHED_FILES, *further)))
    if files.base:
        key = stable_hash(key, as_recorded(files.base, manifest).key)
    return replace(files, key=key)


def is_recorded_checkpoint(files: ModelFiles, manifest: Manifest, defender: str) -> bool:
    entry = manifest.defender(defender)
    key = as_recorded(files, manifest).key
    of_format_1 = stable_hash(1, key, entry.settings["max_length"], entry.columns)
    return entry.files in (key, of_format_1)


def with_stored_models(jobs: Jobs, planned: Manifest, inputs: Inputs, store: RunFolder) -> Jobs:
    """The jobs, each under the key of an earlier format's folder where that holds its model."""
    if REVISIONS["training"] > 1:  # which is that of those formats
        return jobs
    folders: dict[str, str] = {}
    for stored in (each for each in store.all_manifests() if each.migrated_from):
        is_same_backbone = _has_backbone(stored, inputs)
        for model in (each for each in stored.models if stored.is_trained(each.defender)):
            folder = store.weights_of(model)
            if not (folder.exists() or store.snapshot(folder.name).exists()):
                continue
            for (name, seed), job in jobs.items():
                if (
                    seed == model.seed
                    and (is_same_backbone or planned.defender(name).network)
                    and _training(planned, name) == _training(stored, model.defender)
                    and _has_same_needs(job, folder, planned, stored, inputs)
                ):
                    folders[job.key] = folder.name

    def renamed(job: TrainingJob) -> TrainingJob:
        needs = tuple(need and renamed(need) for need in job.needs)
        return replace(job, key=folders.get(job.key, job.key), needs=needs)

    return {row: renamed(job) for row, job in jobs.items()}


def _has_backbone(stored: Manifest, inputs: Inputs) -> bool:
    if inputs.backbone is None:
        return False
    if stored.backbone_files is None:  # format 1 has only its name, which a folder may outlast
        return (
            bool(inputs.backbone.commit)
            and stored.config["model"]["backbone"] == inputs.backbone.name
        )
    return stored.backbone_files == as_recorded(inputs.backbone, stored).key


def _training(manifest: Manifest, defender: str) -> dict[str, Any]:
    parts = defender_inputs(manifest, defender)
    task = manifest.task
    return {name: part for name, part in parts.items() if name not in NOT_RECORDED} | {
        "settings": [each | {"threshold": None} for each in parts["settings"]],
        "task": task.in_training.key_parts,
        "knowledge": None if task.scores_classes else manifest.resources.keys.get(OF_THE_DATA),
    }


def _has_same_needs(
    job: TrainingJob, folder: Path, planned: Manifest, stored: Manifest, inputs: Inputs
) -> bool:
    def drawn_on(manifest: Manifest) -> list[Any]:
        lists = [manifest.resources.keys.get(role) for role in ("neighbours", "stopwords")]
        return [manifest.resources.set, lists]

    def attacked(manifest: Manifest) -> list[Any]:
        data, config = manifest.data, manifest.config
        models = [config["resources"].get(key) for key in ("masked_lm", "sentence_encoder")]
        return [drawn_on(manifest), models, config["threat"], data.keys, data.attack_field]

    for maker in (each.maker for each in job.with_prerequisites()):
        match maker:
            case SynonymTableMaker() if maker.wanted.file:
                path = folder / SYNONYMS_FILE
                holds = path.exists() and json.loads(path.read_bytes()) == maker.table((), inputs)
            case SynonymTableMaker():
                holds = drawn_on(planned) == drawn_on(stored)
            case AdversarialTextsMaker():  # a detector's were made of negatives too
                holds = attacked(planned) == attacked(stored) and not stored.task.rule
            case _:
                holds = not isinstance(maker, StabilizerTransferMaker)  # which trains nothing
        if not holds:
            return False
    return True
