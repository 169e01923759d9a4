"""LOVE's mimic. It is also kept beside the hub's models, for every run on its backbone."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path

from textsiege.bench.inputs import Inputs
from textsiege.bench.training.maker import (
    Exposure,
    Maker,
    Summary,
    TimeSearches,
    Workplace,
    identity,
)
from textsiege.bench.training.timing import time_updates
from textsiege.core.files import atomic_write
from textsiege.core.hashing import stable_hash
from textsiege.defenders.model.attention_mimic import AttentionMimic
from textsiege.defenders.model.clean_mimics import CLEAN_MIMICS
from textsiege.defenders.model.heads import WORDS
from textsiege.defenders.model.ngram_mimic import NgramMimic
from textsiege.defenders.model_io import MIMIC_FILE
from textsiege.defenders.needs import MimicTraining
from textsiege.defenders.training.clean_mimic_training import train_clean_mimic
from textsiege.defenders.training.mimic_training import train_mimic
from textsiege.defenders.training.ngram_training import train_ngram_mimic
from textsiege.victims.transformer.add_ons import Mimic
from textsiege.victims.transformer.loading import read_config, read_tokenizer


class MimicMaker(Maker[MimicTraining]):
    noun = "mimic"

    def key(self, inputs: Inputs, seed: int, needed: list[str | None], code: str | None) -> str:
        return self.key_on(inputs.backbone_key, _keeps_case(inputs))

    def key_on(self, backbone: str, keeps_case: bool = False) -> str:
        return stable_hash(identity(self.wanted, backbone), *["cased"] * keeps_case)

    @property
    def train(self) -> Callable[..., Mimic]:
        """It takes a tokenizer, its table, a function for the progress, and any snapshots."""
        if kind := CLEAN_MIMICS.get(self.wanted.kind):
            return partial(train_clean_mimic, kind, self.wanted.epochs)
        trainer = {"love": train_mimic, "ngrams": train_ngram_mimic}[self.wanted.kind]
        return partial(trainer, self.wanted.epochs)

    def build(self, work: Workplace) -> Summary:
        backbone = work.inputs.untrained()
        table = backbone.table.to(work.inputs.device)
        mimic = self.train(
            backbone.tokenizer, table, work.progress, work.snapshots, _keeps_case(work.inputs)
        )
        mimic.save(work.folder / MIMIC_FILE)
        return {}

    def cached(self, key: str) -> Path | None:
        with suppress(OSError):  # the cache only saves time, so a read-only home stops nothing
            if (_place(key) / MIMIC_FILE).exists():
                return _place(key)
        return None

    def cache(self, key: str, folder: Path) -> None:
        with suppress(OSError), FileLock(_place(key).with_suffix(".lock")):
            if not _place(key).exists():
                with atomic_write(_place(key)) as copy:
                    shutil.copytree(folder, copy)

    def exposure(self, inputs: Inputs) -> Exposure:
        # LOVE's learn the four kinds that the attack makes.
        return Exposure(typos=self.wanted.kind not in CLEAN_MIMICS)

    def stand_in(self, folder: Path, inputs: Inputs) -> None:
        backbone = inputs.untrained()
        kind = AttentionMimic if self.wanted.kind == "love" else NgramMimic
        kind(len(backbone.tokenizer) + 1, backbone.table.shape[1]).save(folder / MIMIC_FILE)

    def seconds(
        self, inputs: Inputs, needed: Sequence[Path | None], time_searches: TimeSearches
    ) -> float:
        backbone = inputs.untrained().to(inputs.device)
        per_update, updates = time_updates(partial(self.train, backbone.tokenizer, backbone.table))
        return per_update * updates


def _keeps_case(inputs: Inputs) -> bool:
    if inputs.head != WORDS or inputs.backbone is None:
        return False
    tokenizer = read_tokenizer(inputs.backbone.folder, read_config(inputs.backbone.folder))
    return tokenizer.tokenize("A") != tokenizer.tokenize("a")


def _place(key: str) -> Path:
    return cached_assets_path("textsiege", subfolder="mimics") / key
