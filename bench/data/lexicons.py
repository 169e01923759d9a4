"""Make the lexicon of some tagged data."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from textsiege.bench.keys import content_key
from textsiege.core.entities import entities_in, words_in
from textsiege.core.examples import Example
from textsiege.core.lexicon import Lexicon, word_form


def lexicon_of(
    every: Sequence[Example], train: Sequence[Example], named: Sequence[Example]
) -> Lexicon:
    """Words are known from `every` example, counted in `train`, and names taken from `named`."""
    everywhere, inside = Counter[str](), Counter[str]()
    types = defaultdict[str, set[str]](set)
    for example in every:
        words = words_in(str(example.text).lower())
        places = {place for entity in entities_in(example.label) for place in entity.places}
        everywhere.update(words)
        inside.update(words[place] for place in places)
        for name, type in _names_in(example):
            types[name.lower()].add(type)
    by_type = defaultdict[str, set[str]](set)
    for name, type in (found for example in named for found in _names_in(example)):
        if len(types[name.lower()]) == 1:
            by_type[type].add(name)
    names = {type: sorted(of_type) for type, of_type in by_type.items()}
    entity_words = sorted(word for word, count in inside.items() if 2 * count > everywhere[word])
    counts = Counter(word_form(word) for each in train for word in words_in(str(each.text)))
    keys = content_key(sorted(everywhere), entity_words, names), content_key(counts)
    return Lexicon(*keys, counts, frozenset(everywhere), frozenset(entity_words), names)


def _names_in(example: Example) -> list[tuple[str, str]]:
    words = words_in(str(example.text))
    whole = (entity for entity in entities_in(example.label) if len(entity.spans) == 1)
    return [(" ".join(words[slice(*spans[0])]), type) for spans, type in whole]
