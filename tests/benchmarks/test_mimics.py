"""The two mimics' training time, and how well they restore typos of seen and withheld words."""

import random

import pytest

from textsiege.bench.commands.mimic import embedders, misspellings
from textsiege.bench.training.artifacts import MimicBuilder
from textsiege.defenders import model_io as io
from textsiege.defenders.methods import love_training as mimic_training
from textsiege.defenders.methods import love_training as ngram_training
from textsiege.defenders.methods.love import LOVE
from textsiege.reports.word_scores import found_within
from textsiege.victims.transformer.tokens import whole_words


@pytest.mark.parametrize("kind", ["ngrams", "love"])
def test_mimic(kind, pretrained, timed, benchmark, monkeypatch):
    backbone = io.from_backbone(pretrained, ("a", "b"), 16)
    vocabulary = whole_words(backbone.tokenizer)
    words = list(vocabulary)
    withheld = set(random.Random(3).sample(words, len(words) // 10))
    seen = {word: token for word, token in vocabulary.items() if word not in withheld}
    for module in (mimic_training, ngram_training):
        monkeypatch.setattr(module, "whole_words", lambda tokenizer: seen)
    train = MimicBuilder(LOVE(mimic=kind).needs()).train
    mimic = timed("mimics", kind, lambda: train(backbone.tokenizer, backbone.table, lambda *_: 0))

    embed = embedders(backbone, mimic)["Mimic alone"]
    rows = backbone.table.detach().numpy()[list(vocabulary.values())]
    typos = misspellings(words, len(words))
    for name, chosen in (("seen", seen), ("withheld", withheld)):
        tried = [typo for typo, number in typos.items() if words[number] in chosen][:2_000]
        for top in (1, 10):
            share = found_within(embed(tried), rows, [typos[each] for each in tried], top)
            benchmark.extra_info[f"{name}, top {top}"] = round(share, 1)
    assert benchmark.extra_info["withheld, top 10"] > 1  # chance is 0.04
