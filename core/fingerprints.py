"""The one definition of what makes two results the same.

A fingerprint is the hash of the whole resolved settings, of every file that is read, and of the
revision of the code. It is computed from a manifest, so that the cache's keys, the boards, the
gate and `reproduce` cannot disagree. A setting counts unless it is listed here.
"""

from typing import Any

from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import AttackEntry, Manifest, Table
from textsiege.core.task import Task

# The location of a file. The hash of its contents counts instead.
LOCATIONS = ("path", "synonyms", "run", "url")
# How a server is reached, which does not bear on what it answers.
CONNECTION = (
    "headers_from_env", "batch_size", "concurrency", "requests_per_second", "request_timeout",
    "max_queries",
)  # fmt: skip
EXTRA_FIGURES = ("certify",)  # it adds figures, and changes none


def defender_inputs(manifest: Manifest, name: str, task: Task) -> dict[str, Any]:
    """All that decides a row, apart from its seed. `task` is the manifest's, without the data."""
    entry = manifest.defender(name)
    own = entry.settings | {"kind": manifest.defender_table(name)["kind"]}
    parts = [_counted(part) for part in own.pop("with", ())]
    parts.append(_given(own) if entry.code else _counted(own))  # a plug-in's keys are its own
    inputs = {
        "settings": sorted(parts, key=lambda part: part["kind"]),
        "code": entry.code,
        "files": entry.files,
        "further files": entry.further_files,
        "reading": [entry.columns, entry.reader],
        "task": task.fingerprint,
        "revision": manifest.revisions.get(manifest.component_of(name)),
    }
    if entry.method_revision > 1:
        inputs["revision"] = [inputs["revision"], entry.method_revision]
    return inputs | (training_inputs(manifest, name) if manifest.is_trained(name) else {})


def training_inputs(manifest: Manifest, name: str) -> dict[str, Any]:
    """What trained rows share if they differ only in their defence."""
    entry, data = manifest.defender(name), manifest.data
    noise = entry.label_noise
    return {
        "backbone": entry.network
        or entry.files
        or manifest.backbone_files
        or manifest.config["model"]["backbone"],
        "training": manifest.config["model"] | {"backbone": None},
        "training data": [data.classes, data.keys.get("train"), data.keys.get("validation")],
        "label noise": [noise, manifest.config["data"].get("noise_seed")] if noise else None,
    }


def attack_inputs(manifest: Manifest, attack: AttackEntry) -> dict[str, Any]:
    """All that decides an attack's outcome on a given model and example."""
    resources = manifest.resources
    table = next(table for table in manifest.config["attacks"] if table["name"] == attack.name)
    return {
        "settings": [table["kind"], attack.settings],
        "code": attack.code,
        "resources": [resources.set, {role: resources.keys[role] for role in attack.resources}],
        "attacked field": manifest.data.attack_field,
        "precision": manifest.precision,
        "revision": manifest.revisions.get("attacks"),
    }


def defender_fingerprint(manifest: Manifest, name: str, task: Task) -> str:
    return stable_hash(defender_inputs(manifest, name, task))


def attack_fingerprint(manifest: Manifest, attack: AttackEntry) -> str:
    return stable_hash(attack_inputs(manifest, attack))


def _counted(settings: Table) -> Table:
    left_out = (*LOCATIONS, *CONNECTION, *EXTRA_FIGURES)
    return {key: value for key, value in _given(settings).items() if key not in left_out}


def _given(settings: Table) -> Table:
    return {key: value for key, value in settings.items() if value is not None}
