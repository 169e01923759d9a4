import unicodedata

import pytest

from support.rules import FRUIT, Rule, breaks_after, verdict, violation
from textsiege.attackers.methods.disguise import Disguise
from textsiege.attackers.threats import Threat
from textsiege.core.disguises import TRICKS, disguises_of
from textsiege.core.records import Edit


def under(*tricks):
    return Disguise(tricks or TRICKS).resolve(Threat(), "portable")


@pytest.mark.parametrize("trick", TRICKS)
@pytest.mark.parametrize(("needed", "outcome"), [(1, "success"), (3, "success"), (4, "failed")])
def test_it_takes_as_many_words_as_it_needs_and_may(trick, needed, outcome, resources):
    found = verdict(breaks_after(needed), FRUIT, under(trick), resources)
    assert (found.outcome, len(found.edits)) == (outcome, needed * (outcome == "success"))
    assert found.queries <= 500


def test_it_finds_the_one_trick_that_works_from_labels_alone(resources):
    def blind_to_most(text):
        return (
            [0, 1]
            if sum(not word.isalpha() and any(map(str.isdigit, word)) for word in text.split()) > 1
            else [1, 0]
        )

    found = verdict(Rule(blind_to_most), FRUIT, under(), resources)
    assert (found.outcome, len(found.edits)) == ("success", 2)


def test_each_trick_keeps_what_a_reader_sees():
    def seen(text):
        return "".join(
            each for each in unicodedata.normalize("NFD", text) if each.isalpha()
        ).lower()

    for trick in ("invisible", "spacing", "case"):
        assert {seen(form) for form in disguises_of('"Prize!"', trick)} == {"prize"}
    assert "ргіzе" in disguises_of("prize", "homoglyph")
    for kept in ("www.prize.com", "0800123", "me@site", "£100", "приз"):
        assert not any(disguises_of(kept, trick) for trick in TRICKS)


def test_an_edit_of_another_trick_is_void(resources):
    edits = [Edit(0, "apple", "4ppl3")]
    text = FRUIT.replace("apple", "4ppl3")
    assert violation(FRUIT, text, edits, under("leet"), resources) is None
    assert "none of its tricks" in violation(FRUIT, text, edits, under("case"), resources)
