"""Fetch, load and check all that a run needs, before anything is trained or stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError

from textsiege.defenders import folders
from textsiege.defenders.base import Checkpoint
from textsiege.defenders.packed import packed_states

from .config import Config
from .dataset import Dataset, load_dataset
from .display import Display
from .errors import UsageError, first_line
from .hub import ModelFiles, find_model
from .keys import content_key
from .machine import choose_device
from .word_lists import read_neighbours, read_stopwords

if TYPE_CHECKING:
    from textsiege.attackers.resources import Resources

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
RESOURCE_NAMES = {
    "portable": {
        "word candidates": "WordNet",
        "sentence encoder": "all-MiniLM-L6-v2",
        "tagger": "TextBlob",
        "stop words": "textsiege",
    },
    "reference": {
        "word candidates": "counter-fitted vectors",
        "sentence encoder": "Universal Sentence Encoder",
        "tagger": "NLTK",
        "stop words": "TextAttack and NLTK",
    },
}


@dataclass(frozen=True)
class CheckpointFiles:
    files: ModelFiles
    max_length: int
    classes: list[str]
    has_prefix: bool
    columns: list[int] | None = None


@dataclass(frozen=True)
class Inputs:
    config: Config
    device: str
    dataset: Dataset
    backbone: ModelFiles | None
    checkpoints: dict[str, CheckpointFiles]  # by defender name
    resources: "Resources"
    resource_keys: dict[str, str]  # by role, for those that are not fixed by the set
    resource_names: dict[str, str]


def gather_inputs(config: Config, device: str, display: Display) -> Inputs:
    device = choose_device(device)
    display.status("Loading the models and data, and downloading any that are new")
    loaded = {
        entry.name: _inspect(
            entry.method.path, f'defender "{entry.name}"', config.checkpoint_length
        )
        for entry in config.defenders
        if isinstance(entry.method, Checkpoint)
    }
    first_classes = next((found.classes for found in loaded.values()), None)
    dataset = load_dataset(config.data, config.trains, first_classes, display.warn)
    checkpoints = {
        name: replace(found, columns=dataset.classes.columns_of(found.classes, f'"{name}"'))
        for name, found in loaded.items()
    }
    backbone = None
    if config.trains:
        model = config.model
        backbone = find_model(model.backbone, "model.backbone")
        with _blaming("model.backbone", model.backbone):
            classes = dataset.classes.names
            folders.from_backbone(backbone.folder, classes, model.max_length, model.layers)
    display.status("Loading the attacks")
    return Inputs(config, device, dataset, backbone, checkpoints, *_resources(config, device))


@contextmanager
def _blaming(setting: str, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UsageError(f'{setting}: cannot use "{name}": {first_line(error)}.') from error


def _inspect(name: str, setting: str, max_length: int | None) -> CheckpointFiles:
    files = find_model(name, setting)
    with _blaming(setting, name):
        classifier = folders.load(files.folder, max_length)
    outputs = classifier.model.config.id2label
    classes = [str(outputs[index]) for index in sorted(outputs)]
    return CheckpointFiles(files, classifier.max_length, classes, classifier.prefix is not None)


def _resources(config: Config, device: str) -> tuple["Resources", dict[str, str], dict[str, str]]:
    wanted, keys, names = config.resources, {}, dict(RESOURCE_NAMES[config.resources.set])
    parts: dict[str, Any] = {"device": device, "encoder_folder": None, "shortcut": packed_states}
    if wanted.neighbours:
        parts["own_neighbours"] = read_neighbours(Path(wanted.neighbours))
        keys["neighbours"] = content_key(parts["own_neighbours"])
        names["word candidates"] = Path(wanted.neighbours).name
    if wanted.stopwords:
        parts["own_stopwords"] = read_stopwords(Path(wanted.stopwords))
        keys["stopwords"] = content_key(sorted(parts["own_stopwords"]))
        names["stop words"] = Path(wanted.stopwords).name
    if wanted.set == "portable":
        encoder = find_model(SENTENCE_ENCODER, "the sentence encoder")
        parts["encoder_folder"], keys["encoder"] = encoder.folder, encoder.key
    if any(e.method.settings(config.threat, wanted.set).uses_masked_lm for e in config.attacks):
        masked_lm = find_model(wanted.masked_lm, "resources.masked_lm")
        parts["masked_lm_folder"], keys["masked_lm"] = masked_lm.folder, masked_lm.key
        names["masked LM"] = shown_name(wanted.masked_lm)

    # Last, because importing TextAttack takes seconds that a mistyped name should not cost.
    from textsiege.attackers.resources import ReferenceResources, Resources

    resources = (Resources if wanted.set == "portable" else ReferenceResources)(**parts)
    with _blaming("resources.set", wanted.set):
        resources.check()
    if "masked_lm" in keys:
        with _blaming("resources.masked_lm", wanted.masked_lm):
            _ = resources.masked_lm
    return resources, keys, names


def shown_name(model: str) -> str:
    """A hub name whole, and a folder without the path to it."""
    return Path(model).name if Path(model).is_absolute() else model
