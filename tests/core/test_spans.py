import random
import re

import pytest

from textsiege.core.spans import links_in, marked, moved, occurrences, unmarked


def test_removing_markers_restores_the_text_and_its_spans():
    for seed in range(500):
        rng = random.Random(seed)
        text = "".join(rng.choices("ab  \t\n中é[]E1", k=rng.randint(2, 12)))
        spans = tuple(tuple(sorted(rng.sample(range(len(text) + 1), 2))) for _ in range(2))
        links = [rng.choice([None, "Q1"]) for _ in spans]
        if "[E1]" not in text:
            shown = marked(text, spans, links)
            assert (unmarked(shown), links_in(shown)) == ((text, spans), links)


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("a poor cat and the cat", ((19, 22),)),
        ("the cot and the cat", ((16, 19),)),
        ("the cat and the cat cat", ((16, 19),)),
        ("the cat and the cot", None),
        ("the cat and the cats", None),
        ("the cat and thecat", None),
    ],
)
def test_a_span_keeps_to_its_own_copy_of_a_word(edited, expected):
    assert moved("the cat and the cat", ((16, 19),), edited) == expected


def test_a_span_may_not_change_places_with_another_word():
    assert moved("good food and a fine meal", ((5, 9),), "good meal and a fine food") is None


def test_a_phrase_is_found_in_any_case_and_spacing_and_inside_words_only_at_a_pinch():
    assert occurrences("hard disk", "Hard  Disk, hard disks") == [(0, 10)]
    assert occurrences("电池", "这个电池很好") == [(2, 4)]


def test_the_numbers_of_a_long_text_are_followed_past_edits_that_make_digits():
    text = " ".join(f"free offer {number % 12}" for number in range(600))
    spans = tuple(found.span() for found in re.finditer(r"\d+", text))
    edited = "fr33e" + text[4:-8] + "0ffer 11"
    assert moved(text, spans, edited) == tuple((start + 1, stop + 1) for start, stop in spans)
