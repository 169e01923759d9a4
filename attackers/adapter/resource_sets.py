"""The two sets of word lists and helper models. A missing part is an error, with no fallback."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nltk
import numpy as np
import torch

from textsiege.attackers.adapter.constraints import BundledPartOfSpeech, PartOfSpeech
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.swaps import NeighbourSwap, WordEmbedding
from textsiege.attackers.base import ResourceError
from textsiege.attackers.engine import BatchedCache
from textsiege.attackers.resources.cosine_store import CosineStore, Pair
from textsiege.attackers.resources.helper_models import (
    CACHED_SENTENCES,
    MaskedLM,
    MeanEncoder,
    Shortcut,
    no_shortcut,
)
from textsiege.attackers.resources.meaning import chances, cosines_in
from textsiege.attackers.resources.word_vectors import WordVectors
from textsiege.attackers.resources.wordnet import load_wordnet, wordnet_neighbours
from textsiege.attackers.threats import Similarity
from textsiege.core.imports import temporary_environment
from textsiege.core.truncation import TruncationWindow

NLTK_DATA = (
    "stopwords",
    "wordnet",
    "omw-1.4",
    "averaged_perceptron_tagger_eng",
    "universal_tagset",
)
# As in the code of Li et al. (2021). TextAttack 0.3.11 has version 3.
UNIVERSAL_SENTENCE_ENCODER = "https://tfhub.dev/google/universal-sentence-encoder/4"
INSTALL_REFERENCE = "Run: pip install 'textsiege[reference]', or use the \"portable\" set."


@dataclass
class Resources:
    """The portable set, which comes from pip and the Hugging Face hub alone."""

    device: str
    encoder_folder: Path | None
    masked_lm_folder: Path | None = None
    own_neighbours: Mapping[str, Sequence[str]] | None = None
    own_stopwords: frozenset[str] | None = None
    shortcut: Shortcut = no_shortcut
    cosine_file: Path | None = None  # where this encoder's cosines are kept between runs
    is_english: bool = True
    rated_edits: frozenset[str] = frozenset()  # the kinds that `meaning` has been checked on

    def check(self) -> None:
        """Load all that an attack would, so that a missing part stops the run at its start."""
        self.encode(["a check"])
        self.wordnet().synsets("check")

    def environment(self) -> AbstractContextManager[None]:
        """Sets the variables that its libraries read, while attacks run."""
        return nullcontext()

    def forget(self) -> None:
        """Drop the helper models' answers, which other examples have no use for."""
        self.encode.forget()
        self.cosines.forget()
        if "masked_lm" in vars(self):
            self.masked_lm.forget()

    @cached_property
    def recipes(self) -> dict[str, Any]:
        """TextAttack's own attacks, once built."""
        return {}

    @cached_property
    def encoder(self) -> MeanEncoder:
        assert self.encoder_folder is not None
        return MeanEncoder(self.encoder_folder, self.device, self.shortcut)

    @cached_property
    def encode(self) -> BatchedCache[str, np.ndarray]:
        return self.encoder.encode

    @cached_property
    def cosines(self) -> BatchedCache[Pair, float]:
        """Of the sentence vectors of each pair of texts."""
        if self.cosine_file is None:
            return BatchedCache(self._cosines, CACHED_SENTENCES)
        stored = partial(CosineStore(self.cosine_file).cosines, encode=self._cosines)
        return BatchedCache(stored, CACHED_SENTENCES)

    def _cosines(self, pairs: list[Pair]) -> list[float]:
        vectors = np.stack(self.encode([text for pair in pairs for text in pair]))
        return torch.cosine_similarity(
            *torch.from_numpy(vectors).unflatten(0, (-1, 2)).unbind(1)
        ).tolist()

    def meaning(self, pairs: Sequence[Pair]) -> list[float]:
        """The chance that each edited text keeps the meaning of the first."""
        if isinstance(table := self.own_neighbours, WordVectors):
            return chances(pairs, cosines_in(table), "vectors")
        return chances(pairs, self.cosines, "encoder")

    def measure(self, floor: Similarity) -> Callable[[Sequence[Pair]], list[float]]:
        return self.meaning if floor.metric == "meaning" else self.cosines

    @cached_property
    def masked_lm(self) -> MaskedLM:
        assert self.masked_lm_folder is not None
        return MaskedLM(self.masked_lm_folder, self.device, self.shortcut)

    @cached_property
    def embedding(self) -> Any:
        """The word vectors as TextAttack takes them. With None, it would download its own."""
        table = self.own_neighbours
        return WordEmbedding(table) if isinstance(table, WordVectors) else None

    def encoder_truncation(self) -> TruncationWindow | None:
        return self.encoder.truncation

    def wordnet(self) -> Any:
        return load_wordnet()

    def part_of_speech(self) -> Any:
        return BundledPartOfSpeech(allow_verb_noun_swap=True)

    def stopwords(self, name: str) -> frozenset[str]:
        return self._stopwords[name] if self.own_stopwords is None else self.own_stopwords

    def neighbour_swap(self, count: int) -> Any:
        table = self.own_neighbours if self.is_english else self.own_neighbours or {}
        if table is None:
            return self._neighbour_swap(count)
        return NeighbourSwap(lambda word, count: table.get(word, ())[:count], count)

    def neighbours(self, word: str, count: int) -> list[str]:
        """What TextFooler would try in place of a word, the nearest first."""
        return self.neighbour_swap(count)._get_replacement_words(word)

    def _neighbour_swap(self, count: int) -> Any:
        return NeighbourSwap(wordnet_neighbours, count)

    @cached_property
    def _stopwords(self) -> dict[str, frozenset[str]]:
        words = frozenset(
            (files("textsiege.attackers.resources") / "stopwords.txt").read_text("utf-8").split()
        )
        return {"general": words, "textfooler": words}


class ReferenceResources(Resources):
    """The resources of the papers, from TextAttack's and NLTK's own downloads."""

    def check(self) -> None:
        if find_spec("tensorflow_hub") is None:
            raise ResourceError(
                'the "reference" set needs TensorFlow for the Universal Sentence Encoder. '
                + INSTALL_REFERENCE
            )
        if not self._has_nltk_data() and not nltk.download(list(NLTK_DATA), quiet=True):
            raise ResourceError(
                f"NLTK's data could not be downloaded. Run: python -m nltk.downloader "
                f"{' '.join(NLTK_DATA)}"
            )
        try:
            self.stopwords("textfooler")
            self._neighbour_swap(1)
            super().check()
        except ImportError as error:
            raise ResourceError(
                f'a package of the "reference" set cannot be imported ({error}). '
                + INSTALL_REFERENCE
            ) from error
        except Exception as error:  # TextAttack's downloader raises bare Exceptions
            raise ResourceError(
                f'a "reference" resource could not be loaded ({error}). '
                'Run `textsiege fetch` with a connection, or use the "portable" set.'
            ) from error

    def environment(self) -> AbstractContextManager[None]:
        """TextAttack's own recipes need it too, as they load the encoder during a search."""
        defaults = {
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # or TensorFlow takes the whole GPU
            "TFHUB_CACHE_DIR": str(Path.home() / ".cache" / "tfhub_modules"),  # or a temporary one
        }
        return temporary_environment(
            **{name: os.environ.get(name) or value for name, value in defaults.items()}
        )

    @cached_property
    def encode(self) -> BatchedCache[str, np.ndarray]:
        device = _tensorflow_device(self.device)
        with self.environment():
            import tensorflow
            import tensorflow_hub

            with tensorflow.device(device):
                signature = tensorflow_hub.load(UNIVERSAL_SENTENCE_ENCODER)

        def vectors(texts: list[str]) -> np.ndarray:
            with tensorflow.device(device):
                return signature(texts).numpy()

        return BatchedCache(vectors, CACHED_SENTENCES)

    def encoder_truncation(self) -> None:
        return None

    def wordnet(self) -> Any:
        return nltk.corpus.wordnet

    def part_of_speech(self) -> Any:
        return PartOfSpeech(allow_verb_noun_swap=True)

    def _neighbour_swap(self, count: int) -> Any:
        return textattack.transformations.WordSwapEmbedding(max_candidates=count)

    @cached_property
    def _stopwords(self) -> dict[str, frozenset[str]]:
        # TextFooler's list is written inside its recipe, so the recipe is built to read it.
        recipe = textattack.attack_recipes.TextFoolerJin2019.build(SimpleNamespace(model=None))
        [textfooler] = [
            constraint.stopwords
            for constraint in recipe.pre_transformation_constraints
            if hasattr(constraint, "stopwords")
        ]
        general = nltk.corpus.stopwords.words("english")
        return {"general": frozenset(general), "textfooler": frozenset(textfooler)}

    def _has_nltk_data(self) -> bool:
        try:
            nltk.corpus.stopwords.words("english")
            nltk.corpus.wordnet.synsets("check")
            nltk.pos_tag(["check"], tagset="universal")
        except LookupError:
            return False
        return True


def _tensorflow_device(device: str) -> str:
    """TensorFlow's name for a device of PyTorch's. It uses the CPU in place of a GPU it lacks."""
    kind, _, index = device.partition(":")
    return f"/GPU:{index or 0}" if kind == "cuda" else "/CPU:0"
