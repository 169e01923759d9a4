"""QuickText against TextAttack's own text, over random chains of edits."""

import random

import pytest

from textsiege.attackers.adapter.imports import safe_field_separator
from textsiege.attackers.adapter.text import AttackedText, QuickText
from textsiege.attackers.words import is_unspaced
from textsiege.core.truncation import TruncationWindow

PIECES = [
    "a", "film", "Film", "it's", "'tis", "well-made", "--", "-x-", "_", "*a*", "@me", "2.5", ".",
    ",", " ", " ", " ", " ", "  ", "\n", "\t", "\u00a0", "[UNK]", "[MASK]", "🙂", "é", "e\u0301",
    "İ", "`", "\u0251", "\u00d7", "שלום",
]  # fmt: skip
RARE = ["电影", "很好看", "\U0010fffd"]  # the last starts the separator of fields


@pytest.fixture(autouse=True)
def as_in_a_search():
    with safe_field_separator():
        yield


def scribble(rng, most):
    pieces = PIECES + RARE if rng.random() < 0.1 else PIECES
    text = "".join(rng.choices(pieces, k=rng.randint(0, most)))
    # A text that is mostly Chinese keeps its cuts, unlike TextAttack's.
    return text + " a" * len(text) if is_unspaced(text) else text


def described(text):
    attributes = dict(text.attack_attrs)
    attributes["original_index_map"] = attributes["original_index_map"].tolist()
    # Constraints read the first of these, in the set's own order.
    attributes["newly_modified_indices"] = list(attributes.get("newly_modified_indices", []))
    previous = attributes.pop("previous_attacked_text", None)
    return text.text, text.words, attributes, previous and previous.text


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_of_edits_gives_what_textattack_gives(seed):
    rng, growths = random.Random(seed), set()
    for _ in range(500):
        start = scribble(rng, 30)
        quick, plain = QuickText(start), AttackedText(start)
        for _ in range(5):
            assert described(quick) == described(plain)
            if not plain.words:
                break
            index, count = rng.randrange(plain.num_words), plain.num_words
            old = plain.words[index]
            new = rng.choice([scribble(rng, 3), scribble(rng, 3), old, f"{old} too", ""])
            quick, plain = (text.replace_word_at_index(index, new) for text in (quick, plain))
            growths.add(plain.num_words - count)
    assert growths >= {-1, 0, 1, 2}


@pytest.mark.parametrize("seed", range(2))
def test_windows_and_the_part_read_are_those_of_the_whole_text(seed):
    rng, truncation = random.Random(seed), TruncationWindow(3, ["right", "left"][seed])
    for _ in range(300):
        quick = QuickText(scribble(rng, 60))
        for _ in range(4):
            if not quick.num_words:
                break
            plain = AttackedText(quick.text)
            if plain.words != quick.words:  # TextAttack's own swap keeps its count of words too
                break
            index, size = rng.randrange(plain.num_words), rng.choice([1, 4, 5, float("inf")])
            window = plain.text_window_around_index(index, size)
            assert quick.text_window_around_index(index, size) == window
            assert quick.within(truncation) == truncation.part(quick.text)
            quick = quick.replace_word_at_index(index, scribble(rng, 3))
