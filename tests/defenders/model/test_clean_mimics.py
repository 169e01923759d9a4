"""MIMICK, BoS and KVQ-FH."""

import random
from string import ascii_lowercase

import pytest
import torch
from torch.nn.functional import normalize

from textsiege.defenders.methods.love_mimics import CLEAN_MIMICS, BagOfSubstrings, _hash, read_mimic
from textsiege.defenders.methods.love_training import fitted

WORDS = ["".join(random.Random(n).choices(ascii_lowercase, k=4 + n % 5)) for n in range(50)]
TARGETS = normalize(torch.randn(50, 16, generator=torch.Generator().manual_seed(0)))


def trained(kind, epochs):
    torch.manual_seed(0)
    return fitted(kind(kind.known_in(WORDS), 16), WORDS, TARGETS, epochs, lambda *_: None)


@pytest.mark.parametrize("name", CLEAN_MIMICS)
def test_it_overfits_50_words_whatever_their_batch(name, tmp_path):
    trained(CLEAN_MIMICS[name], 150).save(tmp_path / "mimic")
    mimic = read_mimic(tmp_path / "mimic")
    units = mimic.units([*WORDS, "éé"], None)
    assert (units[:50].float() * TARGETS).sum(dim=1).min() > 0.9
    assert not units[50].any()
    assert torch.equal(mimic.units([WORDS[3].upper()], None)[0], units[3])


def test_bos_takes_the_published_step():
    mimic = BagOfSubstrings(BagOfSubstrings.known_in(WORDS[:1]), 16)
    rows = fitted(mimic, WORDS[:1], TARGETS[:1], 1, lambda *_: None).substrings.weight
    torch.testing.assert_close(rows, TARGETS[:1].expand_as(rows) / 16)


def test_a_hash_is_the_same_in_every_release():
    assert _hash("<ab") == 4299732007486349
