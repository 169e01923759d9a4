"""What each scope allows, and where it carries the gold."""

import random

import pytest

from support.sentences import random_sentences
from textsiege.attackers.base import Target
from textsiege.core.lexicon import Lexicon
from textsiege.tasks.tagging.entities import as_answer, bracketed, entities_in, from_tags
from textsiege.tasks.tagging.scopes import Context, EntitySwap, EntityTypo
from textsiege.tasks.tagging.task import Tagging

NAMES = {"PER": ["Bo", "Mary Ann Evans"], "LOC": ["Isle of Man", "Peru"]}
LEXICON = Lexicon("key", words=frozenset({"oslon"}), entity_words=frozenset({"bank"}), names=NAMES)
TEXT = "Then Ada Lovelace sailed to Oslo ."
GOLD = as_answer(from_tags(["O", "B-PER", "I-PER", "O", "O", "B-LOC", "O"]))


def constraint_of(kind, text=TEXT, label=GOLD):
    return kind(Target(text, label, 0, task=Tagging(lexicon=LEXICON)))


@pytest.mark.parametrize(
    ("kind", "marked"),
    [
        (Context, "Later [PER Ada Lovelace] went to [LOC Oslo] ."),
        (Context, "Then old [PER Ada Lovelace] sai led to cold [LOC Oslo] ."),
        (Context, "Th en [PER Ada Lovelace] sailedto [LOC Oslo] ."),
        (EntityTypo, "Then [PER Ada Lvoelace] sailed to [LOC Osloo] ."),
        (EntitySwap, "Then [PER Bo] sailed to [LOC Isle of Man] ."),
    ],
)
def test_an_allowed_edit_carries_the_gold(kind, marked):
    edited = marked.replace("[PER ", "").replace("[LOC ", "").replace("]", "")
    assert constraint_of(kind).violation(edited) is None
    assert bracketed(edited, entities_in(constraint_of(kind).gold(edited))) == marked


@pytest.mark.parametrize(
    ("kind", "old", "new", "reason"),
    [
        (Context, "Oslo", "Osl o", "edits an entity"),
        (Context, "Ada ", "Ada von ", "within an entity"),
        (Context, "sailed", "Sailed", "capital"),
        (Context, "sailed", "bank", "mostly part of an entity"),
        (Context, "sailed", "ada", "mostly part of an entity"),
        (Context, "sailed", "sailed ", "single spaces"),
        (EntityTypo, "Ada", "Adda", "4 letters"),
        (EntityTypo, "sailed", "sialed", "4 letters"),
        (EntityTypo, "Oslo", "Aslo", "first letter"),
        (EntityTypo, "Lovelace", "Lvelce", "more than one"),
        (EntityTypo, "Oslo", "Os lo", "space"),
        (EntityTypo, "Oslo", "Oslon", "known word"),
        (EntitySwap, "Oslo", "Bo", "not listed"),
        (EntitySwap, "to Oslo", "for Peru", "whole entities"),
    ],
)
def test_a_violation(kind, old, new, reason):
    assert reason in constraint_of(kind).violation(TEXT.replace(old, new))


def test_only_an_entity_wholly_on_edited_words_is_no_mistake():
    edited = "Then Ada Lovelace saild to Oslo ."

    def is_right(*tags):
        return constraint_of(Context).is_right(
            as_answer(from_tags(["O", "B-PER", "I-PER", *tags])), edited
        )

    assert is_right("B-LOC", "O", "B-LOC", "O")
    assert not is_right("I-PER", "O", "B-LOC", "O")
    assert not is_right("B-LOC", "I-LOC", "B-LOC", "O")


@pytest.mark.parametrize("flat", [True, False])
def test_any_allowed_edit_keeps_the_entities(flat):
    allowed = 0
    for seed, (count, entities) in enumerate(random_sentences(400, flat)):
        rng = random.Random(seed)
        inside = {place for entity in entities for place in entity.places}
        words = [rng.choice("AB" if place in inside else "abc") for place in range(count)]
        edited = [
            new for word in words for new in rng.choice([[word]] * 9 + [[], ["x"], [word, "a"]])
        ]
        constraint = constraint_of(Context, " ".join(words), as_answer(entities))
        if edited and constraint.allows(" ".join(edited)):
            allowed += 1
            carried = sorted(entities_in(constraint.gold(" ".join(edited))))
            assert [(each.type, [edited[n] for n in each.places]) for each in carried] == [
                (each.type, [words[n] for n in each.places]) for each in entities
            ]
    assert allowed > 100


def test_any_allowed_swap_has_the_gold_that_it_was_made_with():
    allowed = 0
    for seed, (count, entities) in enumerate(random_sentences(300)):
        rng = random.Random(seed)
        words = rng.choices(["of", "Man", "and"], k=count)
        tags = ["O"] * count
        constraint = constraint_of(EntitySwap, " ".join(words), as_answer(entities))
        for [(start, stop)], type in reversed(entities):
            name = rng.choice([words[start:stop], *(name.split() for name in NAMES[type])])
            words[start:stop], tags[start:stop] = (
                name,
                [f"B-{type}", *[f"I-{type}"] * (len(name) - 1)],
            )
        if constraint.allows(" ".join(words)):
            allowed += 1
            assert constraint.gold(" ".join(words)) == as_answer(from_tags(tags))
    assert allowed > 150
