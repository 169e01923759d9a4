"""A text that is cut to a model's truncation window has the tokens of the whole."""

import random

import pytest
from tokenizers import Regex, normalizers, pre_tokenizers
from transformers import AutoTokenizer, BertTokenizerFast

from support.tiny_classifiers import ENDS, new_tokenizer
from textsiege.core.truncation import TruncationWindow, truncation_of

MAX_LENGTH = 9
PIECES = [
    "a", "film", "unwatchable", "it's", "...", "_", "2", "好看", "é", "\u0301", "\u200b", "\ufffd",
    "🙂", "[SEP]", "</s>", "\n", "\u00a0", "  ", *" " * 14,
]  # fmt: skip


@pytest.fixture(params=["word pieces", "bytes"])
def tokenizer(request, pretrained):
    is_bert = request.param == "word pieces"
    return AutoTokenizer.from_pretrained(pretrained) if is_bert else new_tokenizer(ENDS)


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_cut_changes_no_token(tokenizer, side):
    def read(text):
        fields = [text] if isinstance(text, str) else text
        return dict(tokenizer(*fields, truncation=True, max_length=MAX_LENGTH))

    def scribble(most=150):
        return "".join(rng.choices(PIECES, k=rng.choice([3, 40, most])))

    tokenizer.truncation_side = side
    rng, window = random.Random(0), truncation_of(tokenizer, MAX_LENGTH)
    texts = [
        *(scribble() for _ in range(200)),
        *((scribble(), scribble(10))[:: rng.choice([1, -1])] for _ in range(30)),
    ]
    cut = list(map(window.cut, texts))
    assert list(map(read, cut)) == list(map(read, texts))
    assert {type(text) for text, part in zip(texts, cut, strict=True) if text != part} == {
        str,
        tuple,
    }


def test_only_a_word_with_a_letter_or_a_digit_counts():
    assert TruncationWindow(2).part("... a \u200b b2, c d") == "... a \u200b b2, "
    assert TruncationWindow(2, "left").part("a b c ... d") == " c ... d"


def test_a_token_of_two_words_leaves_the_window_unknown(tokenizer):
    tokenizer.add_tokens(["new york"])
    assert truncation_of(tokenizer, MAX_LENGTH) is None


@pytest.mark.parametrize("step", ["normalizer", "pre_tokenizer"])
def test_a_step_that_deletes_words_leaves_it_unknown(step, tokenizer):
    mention, backend = Regex(r"@\w+"), tokenizer.backend_tokenizer
    if step == "normalizer":
        backend.normalizer = normalizers.Sequence([normalizers.Replace(mention, "")])
    else:
        steps = [pre_tokenizers.Split(mention, "removed"), backend.pre_tokenizer]
        backend.pre_tokenizer = pre_tokenizers.Sequence(steps)
    assert truncation_of(tokenizer, MAX_LENGTH) is None


def test_a_user_s_subclass_leaves_it_unknown(pretrained):
    class BothEnds(BertTokenizerFast):
        pass

    assert truncation_of(BothEnds.from_pretrained(pretrained), MAX_LENGTH) is None
