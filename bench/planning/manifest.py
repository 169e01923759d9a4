"""The manifest: what a run folder currently holds, and what made it."""

import platform
from importlib.metadata import version
from typing import Any

from textsiege.attackers.stored_settings import flat_form
from textsiege.bench.config.entries import Entry
from textsiege.bench.inputs import Inputs
from textsiege.bench.keys import ATTACK_REVISION
from textsiege.core.text import without_folders
from textsiege.defenders.base import Defender
from textsiege.defenders.victims.external import Checkpoint, Function

from .leakage import Leakage
from .plan import Plan

PACKAGES = (
    "textsiege", "textattack", "torch", "transformers", "tokenizers", "datasets", "numpy", "nltk",
    "textblob", "lemminflect",
)  # fmt: skip


def make_manifest(inputs: Inputs, plan: Plan, device: str) -> dict[str, Any]:
    config, dataset = inputs.config, inputs.dataset
    leakages = {entry.name: Leakage(entry.method, inputs) for entry in config.defenders}
    settings = {cell.attack: flat_form(cell.settings) for cell in plan.cells}
    return {
        "config": config.resolved(),
        "data": {
            "name": dataset.name,
            "classes": dataset.classes.names,
            "keys": dataset.keys,
            "train_size": len(dataset.train),
            "validation_size": len(dataset.validation),
            "test_size": len(dataset.test),
            "attack_field": ("text", "text_pair")[dataset.attack_field],
            "caveats": dataset.caveats,
            "sample": [example.id for example in dataset.sample],
        },
        "backbone": _backbone(inputs),
        "attack_revision": ATTACK_REVISION,
        "backbone_files": inputs.backbone and inputs.backbone.key,
        "resources": {
            "set": config.resources.set,
            "names": inputs.resource_names,
            "keys": inputs.resource_keys,
        },
        "defenders": [_defender(entry, inputs, leakages[entry.name]) for entry in config.defenders],
        "attacks": [
            {
                "name": entry.name,
                "title": _title(entry),
                "settings": settings[entry.name],
                **_origin(entry),
                **_sources(entry, plan),
            }
            for entry in config.attacks
        ],
        "models": [
            {
                "defender": model.defender,
                "seed": model.seed,
                "key": model.key,
                "predictions": model.predictions,
                **({"folder": model.job.key} if model.job and model.job.key != model.key else {}),
                **({"certificates": model.certificates} if model.certificates else {}),
                **(
                    {"test_sets": [s._asdict() for s in model.test_sets]} if model.test_sets else {}
                ),
            }
            for model in plan.models
        ],
        "cells": [
            {
                "key": cell.key,
                "defender": cell.model.defender,
                "seed": cell.model.seed,
                "attack": cell.attack,
                "seen": leakages[cell.model.defender].flags(cell.settings),
            }
            for cell in plan.cells
        ],
        "versions": {"python": platform.python_version()} | {n: version(n) for n in PACKAGES},
        "device": device,
    }


def with_provenance(
    manifest: dict[str, Any], stored: dict[str, Any] | None, computes: bool
) -> dict[str, Any]:
    """Keep on record the versions and devices that computed what the folder already holds."""
    if stored is None:
        return manifest | {"earlier_environments": []}
    last = {key: stored[key] for key in ("versions", "device")}
    earlier = stored["earlier_environments"]
    if not computes or last.items() <= manifest.items():
        return manifest | last | {"earlier_environments": earlier}
    return manifest | {"earlier_environments": [*earlier, last]}


def _defender(entry: Entry[Any], inputs: Inputs, leakage: Leakage) -> dict[str, Any]:
    method, settings = entry.method, entry.settings
    described: dict[str, Any] = {"name": entry.name, "caveat": "", "note": "", "settings": settings}
    if isinstance(method, Defender):
        note = "; ".join(filter(None, [method.note, *leakage.notes]))
        described |= {"caveat": method.caveat, "note": note}
    if getattr(method, "randomised", False):
        described["caveat"] = "randomised"
    if entry.checkpoint:
        found = inputs.checkpoints[entry.name]
        own = {} if isinstance(method, Checkpoint) else settings
        described |= {
            "caveat": found.caveat or described["caveat"],
            "settings": own | {"max_length": found.max_length},
            "output_of_each_class": found.columns,
            "files": found.files.key,
        }
    if isinstance(method, Function):
        described |= {
            "function": True,
            "output_of_each_class": inputs.functions[entry.name].columns,
        }
    if isinstance(method, Function) or getattr(method, "changes_prediction", False):
        described["predicts"] = True
    return described | _origin(entry)


def _title(entry: Entry[Any]) -> str:
    """A departure from a recipe shows in its column."""
    if entry.name != entry.kind:
        return entry.name
    shown = entry.method.variants
    return getattr(entry.method, "title", entry.name) + (f" ({', '.join(shown)})" if shown else "")


def _sources(attack: Entry[Any], plan: Plan) -> dict[str, list[str]]:
    """The models whose texts a transfer takes."""
    keys = {key for cell in plan.cells if cell.attack == attack.name for _, key in cell.sources}
    return {"sources": sorted({c.model.key for c in plan.cells if c.key in keys})} if keys else {}


def _origin(entry: Entry[Any]) -> dict[str, Any]:
    return {
        key: value for key, value in (("code", entry.code_key), ("sweep", entry.sweep)) if value
    }


def _backbone(inputs: Inputs) -> str:
    config, parts = inputs.config, []
    if config.trains:
        cut = f" (first {config.model.layers} layers)" if config.model.layers else ""
        parts.append(without_folders(config.model.backbone) + cut)
    parts += [
        f"checkpoint {without_folders(e.checkpoint)}" for e in config.defenders if e.checkpoint
    ]
    parts += ["a Python function"] * bool(inputs.functions)
    return "; ".join(dict.fromkeys(parts))


def outdates(manifest: dict[str, Any], stored: dict[str, Any]) -> bool:
    """Whether the stored manifest shows results that the new one does not."""

    def keys(own: dict[str, Any]) -> set[str]:
        sets = (each for model in own["models"] for each in model.get("test_sets", ()))
        return {cell["key"] for cell in own["cells"]} | {each["predictions"] for each in sets}

    return not (
        keys(manifest) >= keys(stored)
        and set(manifest["data"]["sample"]) >= set(stored["data"]["sample"])
    )
