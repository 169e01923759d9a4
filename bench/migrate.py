"""Everything that textsiege knows about its older formats. Nothing on disk is changed.

Run folders of formats 1 and 2, and result files of format 1, leave out a setting that was at its
default. Those defaults are written out here, so that today's may differ.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textsiege.attackers.method import DATA_LEXICON, used_resources
from textsiege.attackers.registry import attack_from_settings, settings_table
from textsiege.core.fingerprints import CONNECTION, defender_inputs
from textsiege.core.hashing import files_key, stable_hash
from textsiege.core.manifest import REVISIONS, Manifest, Table
from textsiege.core.task import Task
from textsiege.core.text import origin_of
from textsiege.tasks.registry import task_from

if TYPE_CHECKING:
    from textsiege.victims.transformer.hub import ModelFiles

_TRAINING_DEFAULTS = {
    "warmup": 0.0, "schedule": "cosine", "weight_decay": 1e-6, "precision": "float32",
    "batching": "by-length",
}  # fmt: skip
_CAN_EASE_IN = (
    "fgm", "fgsm", "pgd", "freeat", "freelb", "freelb++", "tavat", "infobert", "stabilizer", "dne",
    "ascc",
)  # fmt: skip
_SERVER_DEFAULTS = {"batch_size": 32, "concurrency": 4, "request_timeout": 60.0, "logprobs": True}
_DEFENDER_DEFAULTS: dict[str, Table] = {kind: {"ease_in": False} for kind in _CAN_EASE_IN} | {
    "rsmi": {"ease_in": False, "noise_on_device": False},
    "safer": {"swap_rate": 1.0},
    "ranmask": {"certify": False},
    "love": {"freeze_embeddings": True, "mimic": "love", "words": "rare"},
    "colake": {"fine_tune": False},
    "http": _SERVER_DEFAULTS,
    "prompt": _SERVER_DEFAULTS | {"max_length": 512, "chat_template": True},
}
_SEARCH_DEFAULTS = {
    "search": "greedy", "scope": None, "score": "probability", "naive_search": False,
    "attack": None,
}  # fmt: skip
_FOLLOWED_PROBABILITIES = "textfooler", "textbugger", "bert-attack", "deepwordbug", "bae"
# The hashes of the built-in stop words, and of the lexicons of the pinned libraries.
_WORD_LISTS = {"stopwords": "0d8b09cc93e22be4673b", "lexicons": "4aa7bedc7e4835e79e8f"}
# For each format of a server: its name in the key of its answers, and the keys that it ignored.
_SERVER_FORMATS = {
    "textsiege": ("Format", ["logprobs"]),
    "tei": ("TextEmbeddingsInference", ["logprobs", "model", "negatives"]),
    "openai-moderation": ("Moderation", ["logprobs", "negatives"]),
    "openai-chat": ("Chat", ["batch_size", "scores", "negatives"]),
}


def migrate_manifest(stored: Table) -> Table:
    """A manifest.json in today's format. A damaged one raises LookupError or TypeError."""
    if (version := stored["format_version"]) > 2:
        return stored
    keys = {model["defender"]: model["key"] for model in stored["models"]}
    return _migrate_manifest(stored, version, keys)


def _migrate_manifest(manifest: Table, version: int, model_keys: dict[str, str]) -> Table:
    config, resources = manifest["config"], manifest["resources"]
    if "epochs" in config["model"]:  # a result file has it only for a trained row
        config["model"] = _TRAINING_DEFAULTS | config["model"]
    elif not any(map(_is_checkpoint, config["defenders"])):
        config["model"] = {}  # it held a prompt's own max_length
    config["data"].setdefault("noise_seed", 0)
    config["task"] = {"kind": "classification", "mark": False} | config.get("task", {})
    if config["task"]["kind"] == "detection":
        config["task"]["protect_addresses"] = False
    if resources["set"] == "portable":
        resources["keys"] = _WORD_LISTS | resources["keys"]
    for table, entry in zip(config["attacks"], manifest["attacks"], strict=False):
        _migrate_attack(table, entry, resources["keys"])
    entries = {entry["name"]: entry for entry in manifest["defenders"]}
    components = ["attacks"]
    for table in config["defenders"]:
        if entry := entries.get(table["name"]):  # a result file has none for a transfer's source
            _migrate_defender(table, entry, model_keys)
            components.append(_component(table, entry))
        _write_defaults(table, table)
    # Format 2 fixed the searches of very long texts, and some checkpoints' batches and gradients.
    manifest |= {"revisions": dict.fromkeys(components, version - 1), "migrated_from": version}
    return _without_url_paths(manifest)


def _migrate_attack(table: Table, entry: Table, resources: Iterable[str]) -> None:
    entry["settings"] = _attack_settings(entry["settings"])
    entry["resources"] = used_resources(attack_from_settings(entry["settings"]), resources)
    search = entry["settings"]["search"]
    if table["kind"] in _FOLLOWED_PROBABILITIES or search == "textattack":
        table.setdefault("score", "probability")
    if search == "greedy" and table["kind"] != "pwws":
        table.setdefault("naive_search", False)


def _attack_settings(flat: Table) -> Table:
    """Today's settings, from the one flat table that served every search."""
    table: Table = _SEARCH_DEFAULTS | {"tries": flat["candidates"]} | flat
    table["similarities"] = [{"short_texts": False} | each for each in flat["similarities"]]
    table["stages"] = [[name, _attack_settings(each)] for name, each in flat.get("stages", ())]
    table |= zip(("steps", "positions", "alphabet"), flat.get("charmer", ()), strict=False)
    table |= zip(("rates", "seed"), flat.get("typos", ()), strict=False)
    if table["attack"] is not None:
        table["attack"] = {"naive_search": False} | table["attack"]
    return settings_table(attack_from_settings(table))


def _migrate_defender(table: Table, entry: Table, model_keys: dict[str, str]) -> None:
    _write_defaults(table, entry["settings"])
    if table["kind"] in ("http", "prompt"):
        entry["settings"] = {k: v for k, v in entry["settings"].items() if k not in CONNECTION}
    if _is_served(table):
        entry["answers"] = _answers_file(table)
    elif entry.get("function"):
        entry["answers"] = model_keys[table["name"]]
    elif table["kind"] == "checkpoint":
        entry.setdefault("files", model_keys[table["name"]])  # format 1 has no other hash


def _write_defaults(table: Table, settings: Table) -> None:
    """Complete `settings`, which are those of the defender that the config's `table` names."""
    for key in _ignored_keys(table):  # a config with one of them is refused today
        settings.pop(key, None)
    parts = [(table["kind"], settings), *((p["kind"], p) for p in settings.get("with", ()))]
    for kind, part in parts:
        for key, value in _DEFENDER_DEFAULTS.get(kind, {}).items():
            part.setdefault(key, value)


def _ignored_keys(table: Table) -> list[str]:
    if table["kind"] == "http":
        return _SERVER_FORMATS[table["format"]][1]
    if table["kind"] != "prompt":
        return []
    return ["batch_size", "max_length"] if table.get("url") else [*CONNECTION, "model", "logprobs"]


def _is_served(table: Table) -> bool:
    return table["kind"] in ("http", "prompt") and bool(table.get("url"))


def _is_checkpoint(table: Table) -> bool:
    return table["kind"] == "checkpoint" or "checkpoint" in table


def _component(table: Table, entry: Table) -> str:
    if entry.get("model"):
        return "server" if _is_served(table) else "language model"
    if entry.get("function"):
        return "function"
    return "checkpoint" if _is_checkpoint(table) else "training"


def _answers_file(table: Table) -> str:
    name = _SERVER_FORMATS[table.get("format", "openai-chat")][0]
    keys = {"model": table.get("model")}
    if name == "Chat":
        keys |= {"template": table.get("template", "{text}")}
        keys |= {"logprobs": table.get("logprobs", True)}
    return stable_hash(table["url"], name, keys)


def _without_url_paths(manifest: Table) -> Table:
    """These formats stored a server's whole address, which may hold a key."""
    urls = [table["url"] for table in manifest["config"]["defenders"] if _is_served(table)]
    text = json.dumps(manifest)
    for url in sorted(urls, key=len, reverse=True):
        text = text.replace(json.dumps(url)[1:-1], json.dumps(origin_of(url))[1:-1])
    return json.loads(text)


_OUTCOME_LETTERS = {"-": "skipped", "x": "success", "o": "failed", "!": "error"}
_EMPTY_VALUES: Table = {
    "queries": 0, "words": 0, "edits": 0, "stages": 0, "budget_exhausted": False,
    "unconfirmed": False, "no_candidates": False, "by_rate": [],
}  # fmt: skip


def migrate_result(stored: Table) -> Table:
    """A result file in today's format. A damaged one raises LookupError or the like."""
    if stored["result_format"] != 1:
        return stored
    model = stored["seeds"][0]["model"]
    manifest = _migrate_manifest(stored["manifest"], 2, {model["defender"]: model["key"]})
    return _migrate_answers(stored | {"manifest": manifest})


def _migrate_answers(result: Table) -> Table:
    is_tagging = result["manifest"]["config"]["task"]["kind"] == "tagging"

    def answers(values: list[Any]) -> list[Any]:
        return [_entities(value) if is_tagging and value is not None else value for value in values]

    def differences(labels: list[Any], predictions: list[Any]) -> list[tuple[int, Any]]:
        pairs = enumerate(zip(labels, answers(predictions), strict=True))
        return [(index, answer) for index, (label, answer) in pairs if answer != label]

    result |= {"labels": answers(result["labels"]), "set_labels": {}}
    for seed in result["seeds"]:
        seed["predictions"] = differences(result["labels"], seed["predictions"])
        data_keys = {s["predictions"]: s["data"] for s in seed["model"].get("test_sets", ())}
        for key, (labels, predictions) in seed.get("test_sets", {}).items():
            labels = result["set_labels"].setdefault(data_keys[key], answers(labels))
            seed["test_sets"][key] = differences(labels, predictions)
        for cell in seed["cells"]:
            records = _columns(cell["records"], required=("prediction", "queries", "words"))
            for name in records.keys() & {"prediction", "adversarial_label"}:
                records[name] = answers(records[name])
            if "by_rate" in records:
                records["by_rate"] = list(map(answers, records["by_rate"]))
            stages = _columns(cell["stages"]) if cell.get("stages") else {}
            cell |= {"records": records, "stages": stages}
    return result


def _entities(text: str) -> list[Table]:
    """A tagger's answer, from a text such as "PER@0:2 LOC@4:5+7:8"."""
    return [
        {"type": kind, "spans": [[*map(int, span.split(":"))] for span in spans.split("+")]}
        for kind, _, spans in (entity.rpartition("@") for entity in text.split())
    ]


def _columns(packed: Table, required: Iterable[str] = ()) -> Table:
    """Whole columns, from a letter for each row's outcome and a table for each outcome."""
    outcomes = [_OUTCOME_LETTERS[letter] for letter in packed["outcomes"]]
    present = dict.fromkeys(outcomes)
    columns: Table = {"outcome": outcomes}
    for name in dict.fromkeys([*required, *(name for each in present for name in packed[each])]):
        parts = {each: _values(packed[each].get(name), outcomes.count(each)) for each in present}
        empty = _EMPTY_VALUES.get(name)
        values = [empty if (value := next(parts[each])) is None else value for each in outcomes]
        if name in required or any(value != empty for value in values):
            columns[name] = values
    return columns


def _values(column: Any, count: int) -> Iterator[Any]:
    match column:
        case None:
            return repeat(None)
        case {"all": value}:
            return repeat(value)
        case {"values": distinct, "at": indices}:
            column = [distinct[index] for index in indices]
    if len(column) != count:
        raise ValueError(f"a column has {len(column):,} values for {count:,} outcomes")
    return iter(column)


# The only files of a model that formats 1 and 2 hashed.
_HASHED_FILES = (
    "config.json", "*.safetensors", "model.safetensors.index.json", "tokenizer*", "vocab.*",
    "merges.txt", "special_tokens_map.json", "added_tokens.json", "*.model",
)  # fmt: skip
_NOT_IN_TRAINING = dict.fromkeys(("threshold", "noise_on_device"))


def unrecorded_inputs(manifest: Manifest) -> tuple[str, ...]:
    """The parts of a fingerprint that this manifest's format lacks, or computed differently."""
    return ("backbone", "files", "further files", "reading") if manifest.migrated_from else ()


def recorded_key(files: "ModelFiles", manifest: Manifest) -> str:
    """The hash of a model's files, as this manifest's format computed it."""
    from textsiege.victims.transformer.hub import is_adapter, model_files
    from textsiege.victims.transformer.loading import TOKENIZER_FILES
    from textsiege.victims.transformer.safe_loading import ADAPTER_CONFIG

    if manifest.migrated_from is None:
        return files.key
    further = (*TOKENIZER_FILES, ADAPTER_CONFIG) if is_adapter(files.folder) else ()
    key = files_key(files.folder, model_files(files.folder, (*_HASHED_FILES, *further)))
    return stable_hash(key, recorded_key(files.base, manifest)) if files.base else key


def is_recorded_checkpoint(files: "ModelFiles", manifest: Manifest, defender: str) -> bool:
    entry, key = manifest.defender(defender), recorded_key(files, manifest)
    in_format_1 = stable_hash(1, key, entry.settings["max_length"], entry.columns)
    return entry.files in (key, in_format_1)


def may_have_backbone(manifest: Manifest, name: str, key: str) -> bool:
    """Whether the run's backbone has this hash, or this name if its format has no such hash."""
    by_name = manifest.migrated_from or not manifest.backbone_files
    is_named = by_name and manifest.config["model"]["backbone"] == name
    return bool(is_named) or manifest.backbone_files == key


def reuse_hint(stored: Manifest, planned: Manifest) -> str | None:
    """A warning, before hours are spent, where a changed default is why a model trains again."""
    if not stored.migrated_from:
        return None
    kept = {model.weights_key for model in stored.models}
    trained = {entry.name for entry in stored.defenders if stored.is_trained(entry.name)}
    again = [m for m in planned.models if m.defender in trained and m.weights_key not in kept]
    if not again:
        return None
    name = again[0].defender
    before, now = (
        {f"model.{key}": value for key, value in each.config["model"].items()}
        | each.defender(name).settings
        for each in (stored, planned)
    )
    changed = "model.batching", "mimic", "words", "freeze_embeddings"
    keys = [key for key in changed if before.get(key) != now.get(key)]
    if now["model.precision"] == "auto" and before["model.batching"] == "packed":
        keys.append("model.precision")
    settings = " and ".join(f"{key} = {json.dumps(before[key])}" for key in keys if key in before)
    return (
        f"{name} will be trained again, since its stored model has {settings}. To reuse that, "
        "write it in the config."
        if settings
        else None
    )


def reusable_model(
    stored: Iterable[Manifest],
    planned: Manifest,
    task: Task,
    defender: str,
    seed: int,
    models: Path,
    backbone: "ModelFiles | None",
    needs: Collection[str] = (),
    synonyms: Callable[[], Any] | None = None,
) -> str | None:
    """The folder in `models` where an older format has this model, whole or as a snapshot.

    `needs` has what the training draws on, among "neighbours", "adversarial texts" and "transfer".
    `synonyms` gives its table of synonyms, if that comes from a user's file.
    """
    revision = max(REVISIONS["training"], planned.defender(defender).method_revision)
    if revision > 1 or "transfer" in needs:  # those formats have revision 1
        return None
    for old in (manifest for manifest in stored if manifest.migrated_from):
        old_task = task_from(old.config["task"], old.data.classes, old.data.labels)
        if "adversarial texts" in needs and old_task.kind == "detection":
            continue  # those were made from negatives too
        for model in old.models:
            folder = models / Path(model.weights_key).name
            if (
                model.seed == seed
                and old.is_trained(model.defender)
                and (folder.exists() or folder.with_suffix(".snapshot").exists())
                and _training_inputs(planned, defender, task, needs)
                == _training_inputs(old, model.defender, old_task, needs)
                and (planned.defender(defender).network or _has_backbone(old, backbone))
                and (synonyms is None or _stored_synonyms(folder) == synonyms())
            ):
                return folder.name
    return None


def _training_inputs(manifest: Manifest, name: str, task: Task, needs: Collection[str]) -> Table:
    """All that decides a model's weights, apart from its seed and its backbone's files."""
    parts, resources = defender_inputs(manifest, name, task), manifest.resources
    inputs = {key: parts[key] for key in ("code", "training", "training data", "label noise")}
    inputs["settings"] = [settings | _NOT_IN_TRAINING for settings in parts["settings"]]
    inputs["task"] = task.in_training.fingerprint
    inputs["knowledge"] = None if task.answers.scores_classes else resources.keys.get(DATA_LEXICON)
    if "neighbours" in needs or "adversarial texts" in needs:
        inputs["lists"] = resources.set, *map(resources.keys.get, ("neighbours", "stopwords"))
    if "adversarial texts" in needs:
        config, data = manifest.config, manifest.data
        helpers = [config["resources"].get(key) for key in ("masked_lm", "sentence_encoder")]
        inputs["attack"] = helpers, config["threat"], data.keys, data.attack_field
    return inputs


def _has_backbone(old: Manifest, backbone: "ModelFiles | None") -> bool:
    if backbone is None:
        return False
    if old.backbone_files is None:  # format 1 has only a name, and a local folder may have changed
        return bool(backbone.commit) and old.config["model"]["backbone"] == backbone.name
    return old.backbone_files == recorded_key(backbone, old)


def _stored_synonyms(folder: Path) -> Any:
    path = folder / "synonym_table.json"
    return json.loads(path.read_bytes()) if path.exists() else None


# A report of format 1 or 2 may have no list of its files. They have these names and contents.
_REPORT_FILES = {
    r"results\.csv": rb"\Adataset,defender,seed,attack,n,",
    r"adversarial\.csv": rb"\A\xef\xbb\xbfdefender,seed,attack,example,",
    r"differences\.csv": rb"\Ameasure,on,defender,against,",
    r"typos\.csv": rb"\Adefender,seed,attack,rate,",
    r"certified\.csv": rb"\Adefender,seed,radius,",
    r"test_sets\.csv": rb"\Adefender,seed,test_set,",
    r"results\.md": rb"\AData: .* Backbone: ",
    r"results\.tex": rb"\A% Needs \\usepackage\{booktabs",
    r"index\.html": rb"<code>textsiege run row\.toml</code>",
    r"(board_\d+_)?(aua_by_attack|clean_vs_worst_case|certified_accuracy|sweep_\d+"
    r"|accuracy_by_(budget|similarity|typo_rate|test_set))\.(png|svg)": rb"Matplotlib v",
}


def unlisted_report_files(folder: Path) -> list[Path]:
    """The files of such a report, if the folder has one."""

    def is_recognised(file: Path) -> bool:
        return file.is_file() and any(
            re.fullmatch(name, file.name) and re.search(content, file.read_bytes())
            for name, content in _REPORT_FILES.items()
        )

    has_report = is_recognised(folder / "results.csv")
    return list(filter(is_recognised, folder.iterdir())) if has_report else []
