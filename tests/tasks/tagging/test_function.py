import pytest

from support.sentences import by_seqeval
from textsiege.tasks.tagging.function import TaggingFunction
from textsiege.tasks.tagging.task import Tagging
from textsiege.victims.scores import ContractError


def by_capitals(texts):
    return [["B-PER" if word.istitle() else "O" for word in text.split(" ")] for text in texts]


@pytest.mark.parametrize("text", [" we met Ada", "we  met Ada", "we met Ada "])
def test_the_spaces_that_an_attack_leaves_are_no_words(text):
    victim = TaggingFunction(by_capitals, ["we met Ada"], Tagging(classes=("PER",)))
    assert victim.answers([text]) == [[{"type": "PER", "spans": [[2, 3]]}]]


def answer_to(text, answer, classes=("LOC", "PER")):
    return TaggingFunction(
        lambda texts: [answer] * len(texts), [text], Tagging(classes=classes)
    ).answers([text])[0]


def piece(tag, start, end):
    return {"entity": tag, "score": 0.9, "start": start, "end": end}


@pytest.mark.parametrize(
    "answer",
    [
        [piece("B-PER", 0, 3), piece("I-PER", 4, 8), piece("B-LOC", 8, 12), piece("B-LOC", 18, 22)],
        [piece("PER", 0, 3), piece("PER", 4, 12), piece("O", 13, 17), piece("LOC", 18, 22)],
        [piece("B-PER", 0, 12), piece("B-LOC", 17, 22)],
        ["PER", "PER", "O", "LOC"],
        ["B-PER", "E-PER", "O", "S-LOC"],
        [{"PER": 0.9, "O": 0.1}, {"PER": 0.8, "O": 0.2}, {"O": 1.0}, {"LOC": 0.7, "O": 0.3}],
    ],
)
def test_pieces_and_bare_types_give_whole_entities(answer):
    assert answer_to("Ada Lovelace left Oslo", answer) == by_seqeval(
        ["B-PER", "I-PER", "O", "B-LOC"]
    )


def test_where_one_side_has_no_types_the_boundaries_decide():
    assert answer_to("Ada Oslo", ["B-PER", "B-LOC"], ("_",)) == by_seqeval(["B", "B"])
    assert answer_to("Ada Lovelace", ["B", "I"], ("PER",)) == by_seqeval(["B-PER", "I-PER"])


@pytest.mark.parametrize("item", [{"word": "Ada"}, ("Ada", "PER"), piece("B-PER", None, None)])
def test_a_sentence_without_entities_does_not_hide_an_unknown_form(item):
    def tagger(texts):
        return [[item] * ("Ada" in text) for text in texts]

    with pytest.raises(ContractError, match="no tag and no entity"):
        TaggingFunction(tagger, ["we met", "we met Ada"], Tagging(classes=("PER",)))
