"""Models by hub name or folder, as a local folder and the key of its contents."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from textsiege.bench.models.downloads import download, split_revision
from textsiege.bench.models.folders import Stamp, is_adapter, key_of, model_files, stamp_of
from textsiege.core.errors import UsageError, as_usage_error
from textsiege.core.hashing import stable_hash
from textsiege.defenders.model.adapters import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Adapter
from textsiege.defenders.model.pretrained import INNER_MODEL, has_tokenizer

Commits = Mapping[str, str]  # by the name that asked for each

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
    files = _located(name, setting, commits)
    _check_whole(files, setting)
    _check_tokenizer(files, setting)
    return files


def find_checkpoint(name: str, setting: str, commits: Commits | None = None) -> ModelFiles:
    """The same as `find_model`, but it may also be an adapter."""
    files = _located(name, setting, commits)
    if is_adapter(files.folder):
        files = _with_base(files, setting, commits)
    else:
        _check_whole(files, setting)
    _check_tokenizer(files, setting)
    return files


def _located(name: str, setting: str, commits: Commits | None) -> ModelFiles:
    is_local = Path(name).is_absolute()
    folder = Path(name) if is_local else download(name, setting, (commits or {}).get(name))
    if not folder.is_dir():
        raise UsageError(f"{setting}: {name} is not a folder. Name a model folder or a hub model.")
    stamp = stamp_of(folder)
    return ModelFiles(folder, key_of(folder), stamp, None if is_local else folder.name, name)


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
    base = _located(name, setting, commits)
    _check_whole(base, setting)
    key = stable_hash(files.key, base.key)
    return replace(files, key=key, stamp=files.stamp + base.stamp, base=base)


def _check_whole(files: ModelFiles, setting: str) -> None:
    if is_adapter(files.folder):
        raise UsageError(
            f"{setting}: {files.name} is a PEFT adapter, and this needs a whole model. Name its "
            "base, or save it whole after `merge_and_unload`."
        )
    if not model_files(files.folder, ["config.json"]):
        raise UsageError(
            f"{setting}: {files.name} has no config.json. Name a folder that `save_pretrained` "
            "wrote."
        )
    if not model_files(files.folder, ["*.safetensors"]):
        raise _no_safetensors(files, setting, "pytorch_model*.bin", "model.safetensors")


def _check_tokenizer(files: ModelFiles, setting: str) -> None:
    places = (files.folder, files.base_folder or files.folder / INNER_MODEL)
    if not any(map(has_tokenizer, places)):
        raise UsageError(f"{setting}: {files.name} has no tokenizer. Save the tokenizer there too.")


def _no_safetensors(files: ModelFiles, setting: str, pickles: str, weights: str) -> UsageError:
    fault = f"{setting}: {files.name} has no safetensors weights"
    if files.commit:
        repository, _ = split_revision(files.name)
        copying = ["hf", "download", repository, "--revision", files.commit, "--local-dir", "model"]
        remedy = (
            f"If a pull request on the hub adds them, name it as {repository}@refs/pr/NUMBER. Or, "
            f"if it has {pickles} and you trust that, copy it with `{shlex.join(copying)}`, name "
            "that folder instead, and first run this in it"
        )
    elif any(files.folder.glob(pickles)):
        remedy = "If you trust them, convert them, by running this in that folder"
    else:
        return UsageError(f"{fault}. Save the model there with PyTorch's `save_pretrained`.")
    conversion = CONVERSION.format(pickles=pickles, weights=weights)
    return UsageError(f"{fault}, and pickled weights are not loaded. {remedy}: {conversion}")
