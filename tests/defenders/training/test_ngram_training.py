"""The n-gram mimic: what it computes, what it learns, and that it is stored and resumed whole."""

import random
from functools import partial
from zlib import crc32

import pytest
import torch
from torch.nn.functional import normalize

from textsiege.core.typos import typo
from textsiege.defenders import model_io as io
from textsiege.defenders.methods import love_training as ngram_training
from textsiege.defenders.methods.love_mimics import NgramMimic
from textsiege.defenders.snapshots import Snapshots
from textsiege.victims.transformer.tokens import whole_words


@pytest.fixture
def plain(pretrained):
    return io.from_backbone(pretrained, ("a", "b"), 16)


@pytest.fixture
def words(plain, monkeypatch):
    chosen = dict([item for item in whole_words(plain.tokenizer).items() if len(item[0]) > 5][:600])
    monkeypatch.setattr(ngram_training, "whole_words", lambda *_: chosen)
    return chosen


def test_a_vector_by_hand():
    mimic = NgramMimic(50, 4, row_length=3.0)
    table = mimic.ngrams.weight.data.normal_()
    rows = [table[crc32(ngram) % 50] for ngram in (b"<ab", b"ab>", b"<ab>")]
    expected = 3 * normalize(1 + sum(rows) / 3**0.5, dim=0)
    torch.testing.assert_close(mimic.vectors(["", "Ab", "\ud800 other"], None)[1], expected)


def test_after_training_a_fresh_typo_finds_its_word(plain, words, tmp_path):
    trained = ngram_training.train_ngram_mimic(30, plain.tokenizer, plain.table, lambda *_: None)
    trained.save(tmp_path / io.MIMIC_FILE)
    rng = random.Random(99)
    typos = [typo(word, rng) for word in words]
    vectors = io.load_mimic(tmp_path).vectors(typos, None)
    nearest = (vectors @ normalize(plain.table[list(words.values())]).T).argmax(dim=1)
    assert (nearest == torch.arange(len(words))).float().mean() > 0.7
    assert torch.equal(vectors, torch.cat([trained.vectors([each], None) for each in typos]))


def test_a_stopped_training_resumes_to_the_same_weights(plain, words, tmp_path):
    def stop(done, total):
        if done == 4:
            raise KeyboardInterrupt

    training = partial(ngram_training.train_ngram_mimic, 3, plain.tokenizer, plain.table[:, :8])
    with pytest.raises(KeyboardInterrupt):
        training(stop, Snapshots(tmp_path / "state", always=True))
    updates = []
    resumed = training(lambda done, _: updates.append(done), Snapshots(tmp_path / "state"))
    assert updates == [5, 6, 7, 8, 9]
    assert torch.equal(resumed.ngrams.weight, training(lambda *_: None).ngrams.weight)
