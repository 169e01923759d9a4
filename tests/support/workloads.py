"""The models and examples that the benchmarks attack."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

from huggingface_hub.utils import _cache_assets

from support.reviews import TINY
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS
from textsiege.attackers.threats import Threat
from textsiege.bench.config.schema import parse_config
from textsiege.bench.display import Display
from textsiege.bench.pipeline.run import run_pipeline
from textsiege.bench.plan import Cell, Model
from textsiege.bench.resources import SENTENCE_ENCODER, load_vectors
from textsiege.bench.specs.transformer import TransformerSpec
from textsiege.bench.store.folder import RunFolder
from textsiege.core.examples import Example
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.dataset import DataRequest
from textsiege.victims.transformer.classifier import Classifier
from textsiege.victims.transformer.hub import find_model
from textsiege.victims.transformer.packed import packed_states

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
BERT_BASE = "google-bert/bert-base-uncased"
SIX_LAYERS = "sentence-transformers/all-MiniLM-L6-v2"
FOUR_ATTACKS = ("textfooler", "textbugger", "pwws", "bert-attack")
SIX_DEFENDERS = ("baseline", "pgd", "freelb++", "tavat", "stabilizer", "love")
TRAINED = RunFolder(Path(".benchmarks/trained").resolve())
LONG_TOKENS = 256
# At the default step, one short epoch on SST-2 leaves the two-layer model guessing.
GENTLE_ALPHA = 0.005
SETTINGS = {kind: {"alpha": GENTLE_ALPHA} for kind in ("pgd", "freelb++", "tavat")}
SETTINGS["love"] = {"mimic_epochs": 3}


def source(variable):
    name = os.environ.get(variable)
    return str(Path(name).resolve()) if name and Path(name).exists() else name


def short_data(**keys):
    return {"source": source("SHORT_TEXTS") or "wordnet-topics", "test": "validation"} | keys


def tables(defenders=("baseline",), backbone=TINY, **data):
    rate = {TINY: 5e-4, SIX_LAYERS: 1e-4}.get(backbone, 2e-5)
    return {
        "data": short_data(max_train=4_000, **data),
        "model": {"backbone": backbone, "epochs": 1, "learning_rate": rate},
        "defenders": [{"kind": kind} | SETTINGS.get(kind, {}) for kind in defenders],
        "attacks": [{"kind": "deepwordbug"}],
    }


def dataset(data, trains=False):
    config = parse_config(tables() | {"data": data})
    return Classification().data.load(DataRequest(config.data, trains=trains))


@cache
def trained(defenders, backbone=TINY, device="cpu"):
    """The models' folders. They are kept, so only the first benchmark waits for the training."""
    run_pipeline(parse_config(tables(defenders, backbone, sample=1)), TRAINED, device, Display())
    return [TRAINED.model(model.key) for model in TRAINED.read_manifest().models]


@cache
def resources(device, fifty_neighbours=False):
    from textsiege.attackers.adapter.resource_sets import Resources

    folders = (find_model(name, name).folder for name in (SENTENCE_ENCODER, BERT_BASE))
    # As a plain table, so that no word cosine cuts the 50 short.
    with patch.object(_cache_assets, "HF_ASSETS_CACHE", str(TRAINED.path.with_name("assets"))):
        table = dict(load_vectors(source("VECTORS"), Display())) if fifty_neighbours else None
    return Resources(device, *folders, own_neighbours=table, shortcut=packed_states)


def long_texts(count):
    """Texts of 200 to 300 words: the source's own, or else short ones joined."""
    if long := source("LONG_TEXTS"):
        found = dataset({"source": long}).sample
        return [each for each in found if 200 <= len(each.text.split()) <= 300][:count]
    words = ". ".join(each.text for each in dataset(short_data()).sample).split()
    return [Example(str(n), " ".join(words[250 * n : 250 * (n + 1)]), 0) for n in range(count)]


@dataclass(frozen=True)
class Workload:
    victims: str | tuple[str, ...]  # a checkpoint, or the defenders to train
    size: int
    attacks: tuple[str, ...] = FOUR_ATTACKS
    long: bool = False
    preset: str = "stock"
    backbone: str = TINY
    device: str = "cpu"
    fifty_neighbours: bool = False

    @property
    def resources(self):
        return resources(self.device, self.fifty_neighbours)

    @property
    def stored(self):
        if isinstance(self.victims, str):
            folders = {"checkpoint": find_model(self.victims, self.victims).folder}
        else:
            found = trained(self.victims, self.backbone, self.device)
            folders = dict(zip(self.victims, found, strict=True))
        return {
            Model(name, 0, name, "", None, Classification()): TransformerSpec(
                (Classifier,), folder=folder, max_length=LONG_TOKENS if self.long else None
            )
            for name, folder in folders.items()
        }

    @property
    def cells(self):
        return [
            Cell(f"{model.key}/{kind}", model, kind, kind, self._settings(kind))
            for model in self.stored
            for kind in self.attacks
        ]

    @cache  # noqa: B019
    def examples(self):
        found = long_texts(self.size) if self.long else dataset(short_data(sample=self.size)).sample
        if not (self.long or isinstance(self.victims, str)):
            return found
        # The model may be of another task, so its own predictions are the labels.
        [stored] = self.stored.values()
        labels = stored.load(self.device).logits([each.text for each in found]).argmax(axis=1)
        return [each._replace(label=int(label)) for each, label in zip(found, labels, strict=True)]

    def smaller(self, share):
        return replace(self, size=max(1, round(self.size * share)))

    def _settings(self, kind):
        return GREEDY_ATTACKS[kind]().resolve(Threat(self.preset), "portable")
