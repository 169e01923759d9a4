"""Manifests of earlier formats, in today's. Nothing on disk is changed.

Run folders of formats 1 and 2, and result files of format 1, left out a setting that was at its
default. Those defaults are written out here, so that today's may differ.
"""

import json
from typing import Any

from textsiege.attackers.stored_settings import settings_from, settings_table, used_resources
from textsiege.core.hashing import stable_hash
from textsiege.core.text import origin_of
from textsiege.reports.fingerprints import CONNECTION
from textsiege.reports.manifest import Table
from textsiege.victims.deployed import UNUSED_KEYS

_EASED = (
    "fgm", "fgsm", "pgd", "freeat", "freelb", "freelb++", "tavat", "infobert", "stabilizer", "dne",
    "ascc", "rsmi",
)  # fmt: skip
_SERVER = {"batch_size": 32, "concurrency": 4, "request_timeout": 60.0, "logprobs": True}
_DEFENDERS: dict[str, Table] = {kind: {"ease_in": False} for kind in _EASED} | {
    "rsmi": {"ease_in": False, "noise_on_device": False},
    "safer": {"swap_rate": 1.0},
    "ranmask": {"certify": False},
    "love": {"freeze_embeddings": True, "mimic": "love"},
    "http": _SERVER,
    "prompt": _SERVER | {"max_length": 512},
}
_TRAINING = {
    "warmup": 0.0, "schedule": "cosine", "weight_decay": 1e-6, "precision": "float32",
    "batching": "by-length",
}  # fmt: skip
_FOLLOWED_PROBABILITIES = ("textfooler", "textbugger", "bert-attack", "deepwordbug", "bae")
_SEARCH = {"search": "greedy", "scope": None, "score": "probability", "naive_search": False}
# The hashes of the built-in stop words, and of the lexicons of the versions that were pinned.
_WORD_LISTS = {"stopwords": "0d8b09cc93e22be4673b", "lexicons": "4aa7bedc7e4835e79e8f"}
_FORMATS = {
    "textsiege": "Format",
    "tei": "TextEmbeddingsInference",
    "openai-moderation": "Moderation",
}


def migrated(manifest: Table, version: int, model_keys: dict[str, str]) -> Table:
    """`model_keys` has a key of each defender. A damaged one raises LookupError or TypeError."""
    config = manifest["config"]
    if "epochs" in config["model"]:  # a result file has it only for a trained row
        config["model"] = _TRAINING | config["model"]
    elif not any(t["kind"] == "checkpoint" or "checkpoint" in t for t in config["defenders"]):
        config["model"] = {}  # it held a prompt's own max_length
    config["data"].setdefault("noise_seed", 0)
    task = config["task"] = {"kind": "classification", "mark": False} | config.get("task", {})
    if task["kind"] == "detection":
        task["protect_addresses"] = False
    keys = manifest["resources"]["keys"]
    if manifest["resources"]["set"] == "portable":
        keys |= _WORD_LISTS | keys
    entries = {entry["name"]: entry for entry in manifest["defenders"]}
    for table in config["defenders"]:
        _defender(table, entries.get(table["name"], {"settings": {}}), model_keys)
    for table, entry in zip(config["attacks"], manifest["attacks"], strict=False):
        entry["settings"] = _attack_settings(entry["settings"])
        entry["resources"] = used_resources(settings_from(entry["settings"]), keys)
        if table["kind"] in _FOLLOWED_PROBABILITIES or entry["settings"]["search"] == "textattack":
            table.setdefault("score", "probability")
        if entry["settings"]["search"] == "greedy" and table["kind"] != "pwws":
            table.setdefault("naive_search", False)
    # Format 2 fixed the searches of very long texts, and some checkpoints' batches and gradients.
    revision = 0 if version == 1 else 1
    parts = [
        "attacks",
        *(_component(t, entries[t["name"]]) for t in config["defenders"] if t["name"] in entries),
    ]
    manifest |= {"revisions": dict.fromkeys(parts, revision), "migrated_from": version}
    return _without_paths(manifest, [t["url"] for t in config["defenders"] if _is_served(t)])


def _defender(table: Table, entry: Table, model_keys: dict[str, str]) -> None:
    if _is_served(table):
        entry["answers"] = _answers_file(table)
    for settings in (table, entry["settings"]):
        for key in _without_effect(table):  # which is refused today
            settings.pop(key, None)
        parts = [(table["kind"], settings), *((p["kind"], p) for p in settings.get("with", ()))]
        for kind, part in parts:
            part |= {
                key: value for key, value in _DEFENDERS.get(kind, {}).items() if key not in part
            }
    if table["kind"] in ("http", "prompt"):
        entry["settings"] = {k: v for k, v in entry["settings"].items() if k not in CONNECTION}
    if entry.get("function"):
        entry["answers"] = model_keys[table["name"]]
    elif table["kind"] == "checkpoint" and "name" in entry:
        entry.setdefault("files", model_keys[table["name"]])  # format 1 has only that


def _without_effect(table: Table) -> list[str]:
    if table["kind"] == "http":
        return UNUSED_KEYS[table["format"]]
    if table["kind"] != "prompt":
        return []
    return ["batch_size", "max_length"] if table.get("url") else [*CONNECTION, "model", "logprobs"]


def _is_served(table: Table) -> bool:
    return table["kind"] in ("http", "prompt") and bool(table.get("url"))


def _component(table: Table, entry: Table) -> str:
    if entry.get("model") or entry.get("function"):
        return (
            "server" if _is_served(table) else "language model" if "model" in entry else "function"
        )
    return "checkpoint" if table["kind"] == "checkpoint" or "checkpoint" in table else "training"


def _answers_file(table: Table) -> str:
    keys = {"model": table.get("model")}
    if name := _FORMATS.get(table.get("format", "")):
        return stable_hash(table["url"], name, keys)
    keys |= {"template": table.get("template", "{text}"), "logprobs": table.get("logprobs", True)}
    return stable_hash(table["url"], "Chat", keys)


def _without_paths(manifest: Table, urls: list[str]) -> Table:
    text = json.dumps(manifest)
    for url in sorted(urls, key=len, reverse=True):
        text = text.replace(json.dumps(url)[1:-1], json.dumps(origin_of(url))[1:-1])
    return json.loads(text)


def _attack_settings(flat: Table) -> Table:
    """From the one flat form that served every search."""
    table: dict[str, Any] = _SEARCH | {"attack": None, "tries": flat["candidates"]} | flat
    table["similarities"] = [{"short_texts": False} | each for each in flat["similarities"]]
    table["stages"] = [[name, _attack_settings(each)] for name, each in flat.get("stages", ())]
    table |= zip(("steps", "positions", "alphabet"), flat.get("charmer", ()), strict=False)
    table |= zip(("rates", "seed"), flat.get("typos", ()), strict=False)
    if table["attack"] is not None:
        table["attack"] = {"naive_search": False} | table["attack"]
    return settings_table(settings_from(table))
