"""The manifest: what a run folder currently holds, and what made it."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import torch

from textsiege.defenders.base import Checkpoint, Defender
from textsiege.defenders.stabilizer import Stabilizer

from .config import Entry
from .hub import shown_name
from .inputs import Inputs
from .plan import Plan

PACKAGES = (
    "textsiege", "textattack", "torch", "transformers", "tokenizers", "datasets", "numpy", "nltk",
    "textblob", "lemminflect",
)  # fmt: skip


def make_manifest(inputs: Inputs, plan: Plan) -> dict[str, Any]:
    config, dataset, device = inputs.config, inputs.dataset, inputs.device
    settings = {cell.attack: asdict(cell.settings) for cell in plan.cells}
    return {
        "config": config.resolved(),
        "data": {
            "name": dataset.name,
            "classes": dataset.classes.names,
            "keys": plan.data_keys,
            "train_size": len(dataset.train),
            "validation_size": len(dataset.validation),
            "test_size": len(dataset.test),
            "attack_field": ("text", "text_pair")[dataset.attack_field],
            "caveats": dataset.caveats,
            "sample": [example.id for example in dataset.sample],
        },
        "backbone": _backbone(inputs),
        "resources": {
            "set": config.resources.set,
            "names": inputs.resource_names,
            "keys": inputs.resource_keys,
        },
        "defenders": [_defender(entry, inputs) for entry in config.defenders],
        "attacks": [
            {
                "name": entry.name,
                "title": entry.method.title if entry.name == entry.kind else entry.name,
                "settings": settings[entry.name],
            }
            for entry in config.attacks
        ],
        "models": [
            {
                "defender": model.defender,
                "seed": model.seed,
                "key": model.key,
                "predictions": model.predictions,
            }
            for model in plan.models
        ],
        "cells": [
            {
                "key": cell.key,
                "defender": cell.model.defender,
                "seed": cell.model.seed,
                "attack": cell.attack,
            }
            for cell in plan.cells
        ],
        "versions": {"python": platform.python_version()} | {n: version(n) for n in PACKAGES},
        "device": device if device == "cpu" else torch.cuda.get_device_name(device),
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


def _defender(entry: Entry[Defender | Checkpoint], inputs: Inputs) -> dict[str, Any]:
    method = entry.method
    if isinstance(method, Defender):
        described = {"caveat": method.caveat, "note": method.note, "settings": asdict(method)}
        return {"name": entry.name, **described}
    found = inputs.checkpoints[entry.name]
    return {
        "name": entry.name,
        "caveat": Stabilizer.caveat if found.has_prefix else "",
        "note": "",
        "settings": {"max_length": found.max_length},
        "output_of_each_class": found.columns,
    }


def _backbone(inputs: Inputs) -> str:
    config, parts = inputs.config, []
    if config.trains:
        cut = f" (first {config.model.layers} layers)" if config.model.layers else ""
        parts.append(shown_name(config.model.backbone) + cut)
    parts += [
        f"checkpoint {shown_name(entry['path'])}"
        for entry in config.resolved()["defenders"]
        if entry["kind"] == "checkpoint"
    ]
    return "; ".join(parts)


def outdates(manifest: dict[str, Any], stored: dict[str, Any]) -> bool:
    """Whether the stored manifest shows results that the new one does not."""
    kept = {cell["key"] for cell in manifest["cells"]}
    return not (
        kept >= {cell["key"] for cell in stored["cells"]}
        and set(manifest["data"]["sample"]) >= set(stored["data"]["sample"])
    )
