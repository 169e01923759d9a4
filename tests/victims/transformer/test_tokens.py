"""Tokens from the word cache, against the tokenizer's own."""

import random

import pytest
from transformers import AutoTokenizer

from textsiege.victims.transformer import tokens
from textsiege.victims.transformer.tokens import Tokens, ids_from_word_cache, tokenise

PARTS = [
    *"   \t\n\xa0\x00\x1c\x85\u200b\u3000\u0301\ufffd.,'#ΣİßéЬ中文🙂", "[UNK]", "[MASK]", "[SEP]",
    "[", "unk]", "##", "film", "New York", "unwatchably", "x" * 101,
]  # fmt: skip


@pytest.fixture(autouse=True)
def any_word_is_cached(monkeypatch):
    monkeypatch.setattr(tokens, "MAX_WORD_CHARACTERS", 10_000)


def texts_of(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PARTS, k=rng.randrange(25))) for _ in range(300)]


def plain(tokenizer, texts, max_length):
    found = tokenizer(texts, truncation=True, max_length=max_length)
    return list(map(Tokens, found["input_ids"], found["token_type_ids"]))


@pytest.mark.parametrize("lower", [True, False])
def test_any_text_gets_the_tokenizers_own_ids(lower, pretrained, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_WORDS", 900)
    tokenizer = AutoTokenizer.from_pretrained(pretrained, do_lower_case=lower)
    for seed, length in enumerate([5, 64, 64, 64, 64, 12]):
        texts = texts_of(seed)
        assert ids_from_word_cache(tokenizer, texts, length) == [
            row.ids for row in plain(tokenizer, texts, length)
        ]


@pytest.mark.parametrize(
    "change",
    [
        lambda tokenizer: tokenizer.add_tokens(["new york"]),
        lambda tokenizer: tokenizer.add_tokens(["中文"]),
        lambda tokenizer: tokenizer.add_tokens(["unwatchably"]),
        lambda tokenizer: setattr(tokenizer, "truncation_side", "left"),
        lambda tokenizer: setattr(tokenizer, "split_special_tokens", True),
    ],
)
def test_a_changed_tokenizer_is_followed(change, pretrained):
    tokenizer, texts = AutoTokenizer.from_pretrained(pretrained), texts_of(0)
    before = tokenise(tokenizer, texts, 12)
    change(tokenizer)
    assert tokenise(tokenizer, texts, 12) == plain(tokenizer, texts, 12)
    assert tokenizer.added_tokens_encoder.get("中文") or tokenise(tokenizer, texts, 12) != before


def test_a_text_without_spaces_is_not_cached(pretrained, monkeypatch):
    monkeypatch.undo()
    tokenizer = AutoTokenizer.from_pretrained(pretrained)
    assert ids_from_word_cache(tokenizer, ["中文" * 10], 64) is not None
    assert ids_from_word_cache(tokenizer, ["中文" * 30], 64) is None


def test_a_subclass_is_cached_unless_it_encodes_in_its_own_way(pretrained):
    base = type(AutoTokenizer.from_pretrained(pretrained))

    class Renamed(base):
        pass

    class Reversing(base):
        def __call__(self, texts, **options):
            return super().__call__([text[::-1] for text in texts], **options)

    assert ids_from_word_cache(Renamed.from_pretrained(pretrained), ["a film"], 8) is not None
    assert ids_from_word_cache(Reversing.from_pretrained(pretrained), ["a film"], 8) is None
