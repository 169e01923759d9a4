"""The manifest: what a run folder currently holds, and what made it."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from msgspec import UNSET, Struct, json
from msgspec.structs import replace

from textsiege.attackers.method import AttackMethod, used_resources
from textsiege.attackers.registry import settings_table
from textsiege.attackers.resources.word_vectors import PUBLISHED_KEY
from textsiege.bench.config.entries import Entry
from textsiege.bench.inputs import Inputs
from textsiege.bench.training.builder import Exposure
from textsiege.bench.training.jobs import builder_for
from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import (
    REVISIONS,
    AttackEntry,
    DataEntry,
    DefenderEntry,
    Manifest,
    ResourcesEntry,
)
from textsiege.core.spelling import dictionary_key
from textsiege.core.text import without_folders
from textsiege.defenders.composition import artifacts_of, module_builder_of, revision_of
from textsiege.tasks.data.word_lists import name_of_table

HARDENING_FILE = "hardening.json"
PACKAGES = (
    "textsiege", "textattack", "torch", "transformers", "tokenizers", "datasets", "numpy", "nltk",
    "textblob", "lemminflect",
)  # fmt: skip


def describe(inputs: Inputs) -> Manifest:
    """The manifest without its models and cells, whose keys are made from it."""
    config = inputs.config
    dataset = inputs.dataset
    tables = config.resolved()
    tables["data"]["max_test"] = dataset.max_test  # which has a default for a server
    victims = [victim.describe(dataset) for victim in inputs.victims.values()]
    titles = [_backbone(inputs), *(victim.title for victim in victims)]
    commits = inputs.resource_commits | (inputs.backbone.commits if inputs.backbone else {})
    commits |= {name: commit for victim in victims for name, commit in victim.commits.items()}
    # A data set may have the same name as a model.
    commits |= {f"datasets/{name}": commit for name, commit in dataset.commits.items()}
    manifest = Manifest(
        config=tables,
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
        backbone="; ".join(dict.fromkeys(filter(None, titles))),
        backbone_files=inputs.backbone.key if inputs.backbone else None,
        resources=ResourcesEntry(config.resources.set, inputs.resource_names, inputs.resource_keys),
        defenders=[_defender(entry, inputs) for entry in config.defenders],
        attacks=[_attack(entry, inputs) for entry in config.attacks],
        models=[],
        cells=[],
        versions={"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        device="",
        commits=commits,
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


def _defender(entry: Entry[Any], inputs: Inputs) -> DefenderEntry:
    method = entry.method
    common = DefenderEntry(
        name=entry.name,
        caveat="randomised" if method.randomised else method.caveat,
        note="; ".join(
            filter(
                None,
                [
                    method.note,
                    *(each.note for each in entry.filters),
                    *Leakage(entry, inputs).notes,
                ],
            )
        ),
        settings=entry.settings,
        further_files=_further_files(entry, inputs),
        predicts=bool(entry.filters or method.changes_prediction or module_builder_of(method)),
        continues=entry.continues,
        code=entry.code_key,
        method_revision=revision_of(method) if entry.trains else 1,
        sweep=entry.sweep,
        against=entry.against,
    )
    return replace(common, **inputs.victims[entry.name].fingerprint(entry.settings))


def _further_files(entry: Entry[Any], inputs: Inputs) -> str | None:
    """The hash of what a defence reads, beside its model and the data."""
    needs = (entry.method, *artifacts_of(entry.method)) if entry.trains else ()
    read = list(filter(None, (builder_for(need).further_inputs(inputs) for need in needs)))
    kinds = {part.kind for part in entry.parts}
    if kinds & {"normalise", "spelling"}:
        read.append(inputs.resource_keys["lexicons"])
    if "spelling" in kinds:
        read.append(dictionary_key())
    return stable_hash(read) if read else None


def _attack(entry: Entry[Any], inputs: Inputs) -> AttackEntry:
    from textsiege.attackers.estimates import word_coverage

    attack = inputs.config.attack_settings(entry)
    title = entry.name
    if entry.name in (entry.kind, f"{entry.kind} {entry.scope}"):
        title = attack.column_title(getattr(entry.method, "title", None) or entry.name)
    table = inputs.resource_keys.get("neighbours", "")
    is_published = table == PUBLISHED_KEY or bool(name_of_table(table))
    targets = inputs.targets(inputs.dataset.sample)
    return AttackEntry(
        entry.name,
        title,
        settings_table(attack),
        entry.code_key,
        entry.sweep,
        resources=used_resources(attack, inputs.resource_keys),
        word_coverage=word_coverage(attack, targets, inputs.resources, is_published),
    )


def _backbone(inputs: Inputs) -> str:
    model = inputs.config.model
    cut = f" (first {model.layers} layers)" if model.layers else ""
    return without_folders(model.backbone) + cut if inputs.backbone else ""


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
    """What a defender has seen of an attack before it meets it, which flatters its figure."""

    def __init__(self, entry: Entry[Any], inputs: Inputs) -> None:
        self._exposures = [
            builder_for(need).exposure(inputs)
            for need in artifacts_of(entry.method)
            if entry.settings.get("edits") != 0  # which is a control on clean text
        ]
        self._exposures += _hardening(entry, inputs)
        self._seen_edits = _with_alike(inputs.dataset.provenance.edit_kinds if entry.trains else ())
        if any(part.kind == "normalise" for part in entry.parts):
            self._seen_edits.add("disguises")
        self._resources = inputs.config.resources

    @property
    def notes(self) -> list[str]:
        """Notes on what the defender saw. Unlike the flags, they hold for plug-in attacks too."""
        return [exposure.note for exposure in self._exposures if exposure.note]

    def flags(self, attack: AttackMethod) -> list[str]:
        flags = (self._flag(exposure, attack) for exposure in self._exposures)
        seen = "saw-attack" if self._seen_edits & _edits(attack) else None
        return sorted(set(filter(None, [*flags, seen])))

    def _flag(self, exposure: Exposure, attack: AttackMethod) -> str | None:
        if exposure.typos and attack.search == "typos":
            return "saw-attack"
        if exposure.edit_kinds & _edits(attack):
            return "saw-attack"
        if exposure.attack and _edits(exposure.attack) & _edits(attack):
            return "saw-attack"
        saw_synonyms = exposure.synonyms or (
            exposure.attack and self._swaps_synonyms(exposure.attack)
        )
        return "saw-synonyms" if saw_synonyms and self._swaps_synonyms(attack) else None

    def _swaps_synonyms(self, attack: AttackMethod) -> bool:
        tables = {"neighbours"}
        if self._resources.set == "portable" and not self._resources.neighbours:
            tables |= {"wordnet", "synonyms"}  # the neighbours then come from WordNet too
        return bool(_edits(attack) & tables)


class _Hardening(Struct):
    edits: list[str]
    neighbours: str | None


def _hardening(entry: Entry[Any], inputs: Inputs) -> list[Exposure]:
    """What `harden` noted in a checkpoint's folder."""
    for folder in inputs.victims[entry.name].folders:
        with suppress(OSError, ValueError):
            noted = json.decode((folder / HARDENING_FILE).read_bytes(), type=_Hardening)
            has_table = bool(noted.edits) and noted.neighbours == inputs.resource_keys.get(
                "neighbours"
            )
            return [Exposure(synonyms=has_table, edit_kinds=frozenset(noted.edits))]
    return []


def _edits(settings: AttackMethod) -> set[str]:
    """The kinds of edit that an attack makes, in all its stages."""
    return _with_alike(settings.edit_kinds)


def _with_alike(kinds: Iterable[str]) -> set[str]:
    return {alike for kind in kinds for alike in ALIKE.get(kind, {kind})}
