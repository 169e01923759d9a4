import pytest

from textsiege.core.tasks.tagging import Tagging
from textsiege.defenders.victims.tagging_function import TaggingFunction


def by_capitals(texts):
    return [["B-PER" if word.istitle() else "O" for word in text.split(" ")] for text in texts]


@pytest.mark.parametrize("text", [" we met Ada", "we  met Ada", "we met Ada "])
def test_the_spaces_that_an_attack_leaves_are_no_words(text):
    victim = TaggingFunction(by_capitals, ["we met Ada"], Tagging(classes=("PER",)))
    assert victim.answers([text]) == [[{"type": "PER", "spans": [[2, 3]]}]]
