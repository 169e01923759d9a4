"""Find a model by its folder or hub name, download it if need be, and hash its files."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from huggingface_hub import model_info, snapshot_download
from huggingface_hub.errors import GatedRepoError, HTTPError, RevisionNotFoundError

from textsiege.core.errors import UsageError, as_usage_error
from textsiege.core.hashing import files_key, stable_hash
from textsiege.victims.transformer.adapters import ADAPTER_WEIGHTS, Adapter
from textsiege.victims.transformer.loading import INNER_MODEL, has_tokenizer
from textsiege.victims.transformer.safe_loading import ADAPTER_CONFIG

IGNORED_FILES = (
    # Other weights are pickles, or would only slow the download.
    "*.bin", "*.bin.index.json", "*.pt", "*.pth", "*.ckpt*", "*.pkl", "*.joblib", "*.h5",
    "*.msgpack", "*.ot", "*.onnx*", "*.tflite", "*.mlmodel", "*.gguf", "*.zip", "*.tar*",
    "consolidated.*",
    # Code, documents, data and logs.
    ".*", "*.py", "*.ipynb", "*.md", "LICENSE*", "NOTICE*", "*.pdf", "*.png", "*.jpg", "*.jpeg",
    "*.gif", "*.svg", "*.toml", "*.csv", "*.tsv", "*.jsonl", "*.parquet", "*.log", "*.out",
    # What the Trainer, textsiege's own training and sentence-transformers leave.
    "trainer_state.json", "*_results.*", "events.out.*", "training.json", "modules.json",
    "sentence_bert_config.json", "config_sentence_transformers.json", "data_config.json",
)  # fmt: skip

HUB_TIMEOUT_SECONDS = 5
_HUB_ERRORS = (OSError, ValueError, HTTPError)  # the last is no OSError in huggingface_hub 1

Stamp = tuple[tuple[int, int], ...]  # each file's size and time of modification
Commits = Mapping[str, str]  # by the name that asked for each


def model_files(folder: Path, kinds: Iterable[str] = ("*",)) -> list[Path]:
    """The files in a folder that loading the model may read."""
    places = (folder, folder / INNER_MODEL)
    found = {path for kind in kinds for place in places for path in place.glob(kind)}
    return sorted(path for path in found if path.is_file() and is_model_file(path.name))


def is_model_file(name: str) -> bool:
    return not any(fnmatchcase(name, pattern) for pattern in IGNORED_FILES)


def stamp_of(*folders: Path) -> Stamp:
    """A cheap check that a model's files have not changed since they were hashed."""
    stats = (path.stat() for folder in folders for path in model_files(folder))
    return tuple((stat.st_size, stat.st_mtime_ns) for stat in stats)


def is_adapter(folder: Path) -> bool:
    """Whether it holds an adapter, and no whole model."""
    return (folder / ADAPTER_CONFIG).exists() and not any(folder.glob("model.safetensors*"))


# It copies the tensors. Through a model class, a layer could be dropped, or a random one added.
CONVERSION = (
    'python -c "import glob, torch, safetensors.torch as st; st.save_file({{name: '
    "tensor.contiguous().clone() for file in glob.glob('{pickles}') for name, tensor in "
    "torch.load(file, 'cpu', weights_only=True).items()}}, '{weights}', {{'format': 'pt'}})\""
)


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    key: str  # an adapter's key and stamp cover its base too
    stamp: Stamp = ()
    commit: str | None = None  # None for a folder
    name: str = ""
    base: "ModelFiles | None" = None  # of an adapter

    @property
    def base_folder(self) -> Path | None:
        return self.base.folder if self.base else None

    @property
    def commits(self) -> dict[str, str]:
        own = {self.name: self.commit} if self.commit else {}
        return own | (self.base.commits if self.base else {})


def find_model(name: str, setting: str, commits: Commits | None = None) -> ModelFiles:
    """A whole model's files, downloaded if need be, and at its commit if `commits` has one.

    `setting` names the config key, for messages.
    """
    files = _locate(name, setting, commits)
    _check_whole(files, setting)
    _check_tokenizer(files, setting)
    return files


def find_checkpoint(name: str, setting: str, commits: Commits | None = None) -> ModelFiles:
    """The same as `find_model`, but it may also be an adapter."""
    files = _locate(name, setting, commits)
    if is_adapter(files.folder):
        files = _with_base(files, setting, commits)
    else:
        _check_whole(files, setting)
    _check_tokenizer(files, setting)
    return files


def _locate(name: str, setting: str, commits: Commits | None) -> ModelFiles:
    is_local = Path(name).is_absolute()
    folder = Path(name) if is_local else _download(name, setting, (commits or {}).get(name))
    if not folder.is_dir():
        raise UsageError(
            f"{setting}: {name} is not a folder. Name a model folder or a hub model.",
            "model-not-found",
        )
    stamp = stamp_of(folder)
    key = files_key(folder, model_files(folder))
    return ModelFiles(folder, key, stamp, None if is_local else folder.name, name)


def _with_base(files: ModelFiles, setting: str, commits: Commits | None) -> ModelFiles:
    if not (files.folder / ADAPTER_WEIGHTS).exists():
        raise _no_safetensors(files, setting, "adapter_model.bin", ADAPTER_WEIGHTS)
    with as_usage_error(setting, files.name):
        adapter = Adapter(files.folder)
    name = adapter.base_name
    if Path(name).is_absolute() or Path(name).is_dir():  # from the working folder, as in peft
        name = str(Path(name).resolve())
    elif adapter.base_revision:
        name += f"@{adapter.base_revision}"
    setting += f", base_model_name_or_path in its {ADAPTER_CONFIG}"
    base = _locate(name, setting, commits)
    _check_whole(base, setting)
    key = stable_hash(files.key, base.key)
    return replace(files, key=key, stamp=files.stamp + base.stamp, base=base)


def _check_whole(files: ModelFiles, setting: str) -> None:
    if is_adapter(files.folder):
        raise UsageError(
            f"{setting}: {files.name} is a PEFT adapter, and this needs a whole model. Name its "
            "base, or save it whole after `merge_and_unload`.",
            "model-is-adapter",
        )
    if not model_files(files.folder, ["config.json"]):
        raise UsageError(
            f"{setting}: {files.name} has no config.json. Name a folder that `save_pretrained` "
            "wrote.",
            "model-without-config",
        )
    if not model_files(files.folder, ["*.safetensors"]):
        raise _no_safetensors(files, setting, "pytorch_model*.bin", "model.safetensors")


def _check_tokenizer(files: ModelFiles, setting: str) -> None:
    places = (files.folder, files.base_folder or files.folder / INNER_MODEL)
    if not any(map(has_tokenizer, places)):
        raise UsageError(
            f"{setting}: {files.name} has no tokenizer. Save the tokenizer there too.",
            "model-without-tokenizer",
        )


def _no_safetensors(files: ModelFiles, setting: str, pickles: str, weights: str) -> UsageError:
    fault = f"{setting}: {files.name} has no safetensors weights"
    if files.commit:
        repository, _ = _split_revision(files.name)
        copying = ["hf", "download", repository, "--revision", files.commit, "--local-dir", "model"]
        fix = (
            f"If a pull request on the hub adds them, name it as {repository}@refs/pr/NUMBER. Or, "
            f"if it has {pickles} and you trust that, copy it with `{shlex.join(copying)}`, name "
            "that folder instead, and first run this in it"
        )
    elif any(files.folder.glob(pickles)):
        fix = "If you trust them, convert them, by running this in that folder"
    else:
        return UsageError(
            f"{fault}. Save the model there with PyTorch's `save_pretrained`.",
            "model-without-weights",
        )
    conversion = CONVERSION.format(pickles=pickles, weights=weights)
    return UsageError(
        f"{fault}, and pickled weights are not loaded. {fix}: {conversion}", "model-pickled"
    )


def _split_revision(name: str) -> tuple[str, str | None]:
    """The repository and the revision. A repository's name cannot hold an "@"."""
    repository, at, revision = name.partition("@")
    return repository, revision if at else None


def _download(name: str, setting: str, commit: str | None = None) -> Path:
    """The model's folder, which is named after its commit. That is `commit`, if it can be had."""
    repository, revision = _split_revision(name)
    if revision == "":
        raise UsageError(
            f'{setting}: "{name}" has no revision after the "@". Add one, or drop it.',
            "model-revision",
        )
    if commit:
        with suppress(*_HUB_ERRORS):  # a later commit may hold the same files
            return _download_snapshot(repository, commit)
    try:
        return _download_snapshot(repository, revision)
    except GatedRepoError as error:
        raise UsageError(
            f'{setting}: "{repository}" is gated. Ask for access on its page of the Hugging Face '
            "hub. Once that is granted, run `hf auth login`, or set HF_TOKEN to a token of that "
            "account.",
            "model-gated",
        ) from error
    except RevisionNotFoundError as error:
        raise UsageError(
            f'{setting}: "{repository}" has no revision "{revision}". Name one of its branches, '
            "tags or commits.",
            "model-revision",
        ) from error
    except _HUB_ERRORS as error:
        raise UsageError(
            f'{setting}: "{name}" is not a folder, and the Hugging Face hub did not give it '
            f"({type(error).__name__}). Check the name and the connection, and for a private or "
            "gated model, run `hf auth login`; to work offline, first run `textsiege fetch` with "
            "the same arguments.",
            "model-not-found",
        ) from error


def _download_snapshot(repository: str, revision: str | None) -> Path:
    options: Any = {"revision": revision, "ignore_patterns": [*IGNORED_FILES, "*/*"]}
    if not _is_hub_reachable(repository):
        with suppress(OSError):
            return Path(snapshot_download(repository, local_files_only=True, **options))
    return Path(snapshot_download(repository, **options))


def _is_hub_reachable(repository: str) -> bool:
    """Whether the hub answers soon. Its own client waits for ever, and fails on a dead proxy."""
    try:
        model_info(repository, timeout=HUB_TIMEOUT_SECONDS)
    except _HUB_ERRORS:
        return False
    return True
