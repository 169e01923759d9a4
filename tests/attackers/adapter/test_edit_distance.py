"""The limit on the edit distance, beside an alignment of the two whole texts."""

import random

import pytest
from rapidfuzz.distance import Levenshtein

from textsiege.attackers.adapter.constraints import LevenshteinEditDistance
from textsiege.attackers.adapter.text import QuickText

LIMIT = 6


# In a text that repeats itself, an edit can be undone by another far away.
@pytest.mark.parametrize("words", [["ab"], ["a", "b"], [f"w{n * 37}" for n in range(300)]], ids=len)
def test_it_allows_what_the_whole_alignment_allows(words):
    rng, answers = random.Random(0), set()
    for _ in range(30):
        text = original = QuickText(" ".join(rng.choices(words, k=600)))
        limit = LevenshteinEditDistance(LIMIT)
        for _ in range(4):
            for _ in range(15):
                index = rng.randrange(text.num_words)
                old = text.words[index]
                new = rng.choice(["", old[1:], f"{old}x", f"{old} {old}", rng.choice(words)])
                candidate = text.replace_word_at_index(index, new)
                fits = Levenshtein.distance(original.text, candidate.text) <= LIMIT
                assert limit._check_constraint(candidate, original) == fits
                answers.add(fits)
            text = candidate
    assert answers == {True, False}
