"""FORWARD: to be deleted, once its callers use bench/migrate.py."""

from dataclasses import replace
from functools import partial
from typing import Any

from textsiege.bench.migrate import is_recorded_checkpoint as is_recorded_checkpoint  # noqa # FORWARD
from textsiege.bench.migrate import recorded_key, reusable_model
from textsiege.bench.store.folder import task_of
from textsiege.bench.training.adversarial_texts import AdversarialTextsMaker
from textsiege.bench.training.stabilizer_transfer import StabilizerTransferMaker
from textsiege.bench.training.synonym_table import SynonymTableMaker


def as_recorded(files: Any, manifest: Any) -> Any:
    return replace(files, key=recorded_key(files, manifest))


def with_stored_models(jobs: Any, planned: Any, inputs: Any, store: Any) -> Any:
    stored = list(store.all_manifests())
    folders = {}
    for (name, seed), job in jobs.items():
        needs, synonyms = [], None
        for maker in (each.maker for each in job.with_prerequisites()):
            match maker:
                case SynonymTableMaker() if maker.wanted.file:
                    synonyms = partial(maker.table, (), inputs)
                case SynonymTableMaker():
                    needs.append("neighbours")
                case AdversarialTextsMaker():
                    needs.append("adversarial texts")
                case StabilizerTransferMaker():
                    needs.append("transfer")
        row = stored, planned, task_of(planned), name, seed
        if found := reusable_model(*row, store.path / "models", inputs.backbone, needs, synonyms):
            folders[job.key] = found

    def renamed(job: Any) -> Any:
        needs = tuple(need and renamed(need) for need in job.needs)
        return replace(job, key=folders.get(job.key, job.key), needs=needs)

    return {row: renamed(job) for row, job in jobs.items()}
