"""The manifest: what a run folder currently holds, and what made it."""

import platform
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from textsiege.attackers.settings import ExhaustiveSettings, Settings, TyposSettings
from textsiege.attackers.stored_settings import settings_table, used_resources
from textsiege.bench.config.entries import Entry
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import REVISIONS
from textsiege.bench.models.deployed import ServedModel
from textsiege.bench.planning.word_coverage import word_coverage
from textsiege.bench.training.jobs import maker_of
from textsiege.bench.training.maker import Exposure
from textsiege.core.errors import plural
from textsiege.core.hashing import as_table, stable_hash
from textsiege.core.text import without_folders
from textsiege.defenders.composition import builder_of, needs_of, network_of
from textsiege.reports.fingerprints import CONNECTION
from textsiege.reports.manifest import (
    AttackEntry,
    DataEntry,
    DefenderEntry,
    Manifest,
    ResourcesEntry,
)
from textsiege.victims.external import Checkpoint

PACKAGES = (
    "textsiege", "textattack", "torch", "transformers", "tokenizers", "datasets", "numpy", "nltk",
    "textblob", "lemminflect",
)  # fmt: skip


def describe(inputs: Inputs) -> Manifest:
    """The manifest without its models and cells, whose keys are made from it."""
    config = inputs.config
    dataset = inputs.dataset
    manifest = Manifest(
        config=config.resolved(),
        data=DataEntry(
            name=dataset.name,
            classes=list(dataset.classes.names),
            keys=dataset.keys,
            train_size=len(dataset.train),
            validation_size=len(dataset.validation),
            test_size=len(dataset.test),
            attack_field="text_pair" if dataset.attack_field else "text",
            caveats=dataset.caveats,
            sample=[example.id for example in dataset.sample],
            written=list(dataset.classes.numbers) if dataset.classes.numbers else UNSET,
        ),
        backbone=_backbone(inputs),
        backbone_files=inputs.backbone.key if inputs.backbone else None,
        resources=ResourcesEntry(config.resources.set, inputs.resource_names, inputs.resource_keys),
        defenders=[_defender(entry, inputs) for entry in config.defenders],
        attacks=[_attack(entry, inputs) for entry in config.attacks],
        models=[],
        cells=[],
        versions={"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        device="",
        commits=_commits(inputs),
    )
    parts = ["attacks", *(manifest.component_of(entry.name) for entry in config.defenders)]
    return replace(manifest, revisions={part: REVISIONS[part] for part in parts})


def with_provenance(manifest: Manifest, stored: Manifest | None, computes: bool) -> Manifest:
    """Keep on record the versions and devices that computed what the folder already holds."""
    if stored is None:
        return manifest
    earlier = stored.earlier_environments
    if computes and stored.environment != manifest.environment:
        return replace(manifest, earlier_environments=[*earlier, stored.environment])
    return replace(
        manifest, versions=stored.versions, device=stored.device, earlier_environments=earlier
    )


def _commits(inputs: Inputs) -> dict[str, str]:
    commits = dict(inputs.resource_commits)
    for files in (inputs.backbone, *(each.files for each in inputs.checkpoints.values())):
        commits |= files.commits if files else {}
    for model in inputs.deployed.values():
        commits |= model.commits
    # A data set may have the same name as a model.
    return commits | {f"datasets/{name}": commit for name, commit in inputs.dataset.commits.items()}


def _defender(entry: Entry[Any], inputs: Inputs) -> DefenderEntry:
    method = entry.method
    described = DefenderEntry(
        name=entry.name,
        caveat="randomised" if method.randomised else method.caveat,
        note="; ".join(filter(None, [method.note, *Leakage(entry, inputs).notes])),
        settings=entry.settings,
        further_files=_further_files(entry, inputs),
        predicts=method.changes_prediction or builder_of(method) is not None,
        code=entry.code_key,
        sweep=entry.sweep,
        network=network_of(method),
    )
    if checkpoint := inputs.checkpoints.get(entry.name):
        settings = entry.settings
        if isinstance(method, Checkpoint):
            del settings["path"]  # its files identify it
        described.settings = settings | {"max_length": checkpoint.max_length}
        described.caveat = checkpoint.caveat or described.caveat
        described.output_of_each_class = checkpoint.columns
        described.files = checkpoint.files.key
    if function := inputs.functions.get(entry.name):
        described.function = True
        described.output_of_each_class = function.reader.columns if function.reader else None
        described.reader = as_table(function.reader)
        described.answers = function.answers.stem if function.answers else None
    if deployed := inputs.deployed.get(entry.name):
        described.model = deployed.title
        described.settings = {k: v for k, v in entry.settings.items() if k not in CONNECTION}
        if isinstance(deployed, ServedModel):
            described.reader, described.answers = (
                as_table(deployed.reader),
                deployed.store.path.stem,
            )
        else:
            described.files = deployed.key
    return described


def _further_files(entry: Entry[Any], inputs: Inputs) -> str | None:
    """The hash of what a defence reads, beside its model and the data."""
    needs = (entry.method, *needs_of(entry.method)) if entry.trains else ()
    read = list(filter(None, (maker_of(need).further_inputs(inputs) for need in needs)))
    if any(part.kind == "normalise" for part in entry.parts):
        read.append(inputs.resource_keys["lexicons"])
    return stable_hash(read) if read else None


def _attack(entry: Entry[Any], inputs: Inputs) -> AttackEntry:
    settings = inputs.config.attack_settings(entry)
    return AttackEntry(
        entry.name,
        _title(entry, settings),
        settings_table(settings),
        entry.code_key,
        entry.sweep,
        resources=used_resources(settings, inputs.resource_keys),
        word_coverage=word_coverage(settings, inputs),
    )


def _title(entry: Entry[Any], settings: Settings) -> str:
    """The title of an attack's column, which shows any departure from the recipe."""
    if entry.name not in (entry.kind, f"{entry.kind} {entry.scope}"):
        return entry.name
    shown = entry.method.variants
    if (
        isinstance(settings, ExhaustiveSettings)
        and settings.edits != "neighbours"
        and settings.scope
    ):
        shown = [
            plural(settings.radius, "name" if settings.edits == "names" else "character"),
            *shown[1:],
        ]
    shown = [*shown, *filter(None, [settings.scope])]
    return getattr(entry.method, "title", entry.name) + (f" ({', '.join(shown)})" if shown else "")


def _backbone(inputs: Inputs) -> str:
    config = inputs.config
    parts = []
    if config.needs_backbone:
        cut = f" (first {config.model.layers} layers)" if config.model.layers else ""
        parts.append(without_folders(config.model.backbone) + cut)
    parts += [
        f"checkpoint {without_folders(entry.checkpoint)}"
        for entry in config.defenders
        if entry.checkpoint
    ]
    parts += filter(None, (network_of(entry.method) for entry in config.defenders))
    parts += [model.title for model in inputs.deployed.values()]
    if inputs.functions:
        parts.append("a Python function")
    return "; ".join(dict.fromkeys(parts))


def outdates(manifest: Manifest, stored: Manifest) -> bool:
    """Whether the stored manifest shows results that the new one does not."""
    return not _shown(stored) <= _shown(manifest)


def _shown(manifest: Manifest) -> set[str]:
    scorings = {scoring.predictions for model in manifest.models for scoring in model.test_sets}
    return {cell.key for cell in manifest.cells} | scorings | set(manifest.data.sample)


# Edits that are, or include, another kind.
ALIKE: dict[str, set[str]] = {
    "bugs": {"characters", "neighbours"},
    "character-draws": {"characters"},
    "bert-attack": {"bae"},
    "insertions": {"bae"},
}


class Leakage:
    def __init__(self, entry: Entry[Any], inputs: Inputs) -> None:
        self._exposures = [maker_of(need).exposure(inputs) for need in needs_of(entry.method)]
        self._seen_edits = _with_alike(inputs.dataset.harvest.edit_kinds if entry.trains else ())
        if any(part.kind == "normalise" for part in entry.parts):
            self._seen_edits.add("disguises")
        self._resources = inputs.config.resources

    @property
    def notes(self) -> list[str]:
        """Notes on what the defender saw. Unlike the flags, they hold for plug-in attacks too."""
        return [exposure.note for exposure in self._exposures if exposure.note]

    def flags(self, attack: Settings) -> list[str]:
        flags = (self._flag(exposure, attack) for exposure in self._exposures)
        seen = "saw-attack" if self._seen_edits & _edits(attack) else None
        return sorted(set(filter(None, [*flags, seen])))

    def _flag(self, exposure: Exposure, attack: Settings) -> str | None:
        if exposure.typos and isinstance(attack, TyposSettings):
            return "saw-attack"
        if exposure.attack and _edits(exposure.attack) & _edits(attack):
            return "saw-attack"
        saw_synonyms = exposure.synonyms or (
            exposure.attack and self._swaps_synonyms(exposure.attack)
        )
        return "saw-synonyms" if saw_synonyms and self._swaps_synonyms(attack) else None

    def _swaps_synonyms(self, attack: Settings) -> bool:
        tables = {"neighbours"}
        if self._resources.set == "portable" and not self._resources.neighbours:
            tables |= {"wordnet", "synonyms"}  # the neighbours then come from WordNet too
        return bool(_edits(attack) & tables)


def _edits(settings: Settings) -> set[str]:
    """The kinds of edit that an attack makes, in all its stages."""
    return _with_alike(settings.edit_kinds)


def _with_alike(kinds: Iterable[str]) -> set[str]:
    return {alike for kind in kinds for alike in ALIKE.get(kind, {kind})}
