"""The peer: TextAttack's own recipes, one example at a time, with the portable resources."""

import random
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from unittest.mock import mock_open, patch

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.resources.wordnet import universal_tag, wordnet_neighbours

# The recipe, and the portable set's cosine in place of its threshold for the original encoder.
RECIPES = {
    "textfooler": ("TextFoolerJin2019", 0.8),
    "textbugger": ("TextBuggerLi2018", 0.65),
    "bert-attack": ("BERTAttackLi2020", 0.2),
    "pwws": ("PWWSRen2019", None),
    "deepwordbug": ("DeepWordBugGao2018", None),
    "bae": ("BAEGarg2019", 0.9),
}
OUTCOMES = {"Successful": "success", "Failed": "failed", "Skipped": "skipped"}
constraints, transformations = textattack.constraints, textattack.transformations


class Victim(textattack.models.wrappers.ModelWrapper):
    """Plain transformers, one text at a time, so that no score depends on a batch."""

    def __init__(self, folder):
        self.model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)

    @torch.no_grad()
    def __call__(self, texts):
        inputs = (self.tokenizer(text, truncation=True, return_tensors="pt") for text in texts)
        return torch.cat([self.model(**each).logits for each in inputs]).double().softmax(dim=1)


class ListedEmbedding(textattack.shared.AbstractWordEmbedding):
    """The neighbours in a table, or else WordNet's."""

    __getitem__ = get_mse_dist = None

    def __init__(self, table):
        self.table = table

    def word2index(self, word):
        return word

    index2word = word2index

    def nearest_neighbours(self, index, topn):
        return self.table.get(index, [])[:topn] if self.table else wordnet_neighbours(index, topn)

    def get_cos_sim(self, a, b):
        return 1.0  # the portable set has no word vectors


@cache
def sentence_transformer(device, model="sentence-transformers/all-MiniLM-L6-v2"):
    loaded = SentenceTransformer(str(model), device=device)
    loaded.max_seq_length = 256  # as its own settings say, which a run does not download
    return loaded


class Encoder(constraints.semantics.sentence_encoders.SentenceEncoder):
    def __init__(self, folder, **options):
        super().__init__(**options)
        self.folder = folder

    def encode(self, sentences):
        unique = list(dict.fromkeys(sentences))
        model = sentence_transformer(str(textattack.shared.utils.device), self.folder)
        vectors = model.encode(unique, batch_size=64, show_progress_bar=False)
        return vectors[[unique.index(sentence) for sentence in sentences]]


def plain_results(kind, victim, targets, resources, embedding=None):
    """(outcome, final text, queries) of each target."""
    options = masked_lm_options(resources) | {"max_length": 64}  # longer than any test text
    with stock_attack(kind, victim, resources, options, embedding=embedding) as attack:
        return [summary(_attacked(attack, target)) for target in targets]


def masked_lm_options(resources):
    return {
        "masked_language_model": AutoModelForMaskedLM.from_pretrained(resources.masked_lm_folder),
        "tokenizer": AutoTokenizer.from_pretrained(resources.masked_lm_folder),
    }


@contextmanager
def stock_attack(kind, victim, resources, language_model, device="cpu", embedding=None):
    embedding = embedding or ListedEmbedding(resources.own_neighbours)
    name, cosine = RECIPES[kind]
    recipe = getattr(textattack.attack_recipes, name)
    swaps = "textattack.transformations.word_swaps"
    components = {
        "UniversalSentenceEncoder": lambda **options: Encoder(
            resources.encoder_folder, **options | {"threshold": cosine, "metric": "cosine"}
        ),
        "StopwordModification": lambda **_: constraints.pre_transformation.StopwordModification(
            resources.stopwords("general")
        ),
        "WordSwapEmbedding": lambda **options: transformations.WordSwapEmbedding(
            embedding=embedding, **options
        ),
        "WordEmbeddingDistance": lambda **options: constraints.semantics.WordEmbeddingDistance(
            embedding=embedding, **options
        ),
        "WordSwapMaskedLM": lambda **options: transformations.WordSwapMaskedLM(
            **options | language_model
        ),
    }
    with ExitStack() as stack:
        for replacement in (
            patch.dict(vars(import_module(recipe.__module__)), components),
            patch.dict(
                vars(import_module(f"{swaps}.word_swap_wordnet")), wordnet=resources.wordnet()
            ),
            patch(f"{swaps}.word_swap_homoglyph_swap.open", mock_open(), create=True),
            patch.object(resources.wordnet(), "langs", lambda: ["eng"]),
            patch.object(textattack.shared.utils, "device", device),
            patch("nltk.download"),
            patch("nltk.pos_tag", _bundled_tags),
        ):
            stack.enter_context(replacement)
        yield recipe.build(victim)


def _bundled_tags(words, **_):
    return [(word, universal_tag(word, index == 0)) for index, word in enumerate(words)]


def _attacked(attack, target):
    random.seed(target.seed)
    np.random.seed(target.seed)
    return attack.attack(target.text, target.label)


def summary(result):
    outcome = OUTCOMES[type(result).__name__.removesuffix("AttackResult")]
    return outcome, result.perturbed_text() if outcome == "success" else None, result.num_queries
