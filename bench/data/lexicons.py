"""Make the lexicon of some data with entities or protected names."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from textsiege.core.entities import entities_in, words_in
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.lexicon import SHARED, Lexicon, role_of, word_form
from textsiege.core.spans import links_in, unmarked
from textsiege.core.task import Task
from textsiege.core.text import field_of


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
    keys = stable_hash(sorted(everywhere), entity_words, names), stable_hash(counts)
    return Lexicon(*keys, counts, frozenset(everywhere), frozenset(entity_words), names)


def _names_in(example: Example) -> list[tuple[str, str]]:
    words = words_in(str(example.text))
    whole = (entity for entity in entities_in(example.label) if len(entity.spans) == 1)
    return [(" ".join(words[slice(*spans[0])]), type) for spans, type in whole]


def names_by_role(examples: Sequence[Example], field: int, task: Task) -> Lexicon:
    """The names in the protected columns, by their example's label and their column."""
    roles = defaultdict[str, set[tuple[int, int]]](set)
    ids = defaultdict[str, Counter[str]](Counter)
    count = len(task.protect or ())
    for example in (each for each in examples if len(each.spans) >= count):
        shown = field_of(example.text, field)
        text = unmarked(shown)[0] if task.mark else shown
        for role, span in enumerate(example.spans[:count]):
            roles[name := text[slice(*span)]].add((example.label, role))
            if task.links and (link := links_in(shown)[role]):
                ids[name][link] += 1
    names = defaultdict[str, list[str]](list)
    for name, own in sorted(roles.items()):
        for label, role in own:
            is_shared = any(other != label for other, _ in own)
            names[role_of(label, role) + SHARED * is_shared].append(name)
    links = {name: max(sorted(own), key=own.__getitem__) for name, own in ids.items()}
    return Lexicon(stable_hash(names, links), names=dict(names), links=links)
