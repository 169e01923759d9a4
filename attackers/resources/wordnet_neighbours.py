"""Word candidates from WordNet, in place of the counter-fitted vectors."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lemminflect import getInflection

from textsiege.attackers.resources.pos import penn_tag
from textsiege.attackers.resources.wordnet import load_wordnet

_WORDNET_PARTS = {"NN": "n", "VB": "v", "JJ": "a", "RB": "r"}
_INFLECTED_TAGS = {"NNS", "VBD", "VBG", "VBN", "VBZ", "JJR", "JJS", "RBR", "RBS"}


@lru_cache(maxsize=100_000)
def wordnet_neighbours(word: str, count: int, furthest: int = 2) -> tuple[str, ...]:
    """Single words of the same part of speech and inflection as `word`, the closest first."""
    tag = penn_tag(word, starts_text=False)
    if tag[:2] not in _WORDNET_PARTS:
        return ()
    wordnet = load_wordnet()
    part = _WORDNET_PARTS[tag[:2]]
    forms = wordnet._morphy(word, part)
    # "saw" as a past tense is a form of "see", although "saw" is a verb too.
    bases = [form for form in forms if form != word] if tag in _INFLECTED_TAGS else []
    lemmas = [lemma for form in bases[:1] or forms[:1] for lemma in wordnet.lemmas(form, part)]
    excluded = {other.name().lower() for lemma in lemmas for other in (lemma, *lemma.antonyms())}
    ranked = sorted(
        (distance, sense, -other.count(), other.name())
        for sense, lemma in enumerate(lemmas)
        for distance, synset in _related(lemma.synset())
        if distance <= furthest
        for other in synset.lemmas()
    )
    neighbours: dict[str, None] = {}
    for *_, name in ranked:
        if len(neighbours) < count and name.isalpha() and name.lower() not in excluded:
            # Any noun or verb takes the regular endings, but few adjectives take -er and -est.
            by_rule = part in "nv"
            spellings = getInflection(name.lower(), tag, by_rule) if bases else (name.lower(),)
            neighbours.update(dict.fromkeys(spellings[:1]))
            neighbours.pop(word, None)
    return tuple(neighbours)


def wordnet_synonyms(word: str, count: int) -> tuple[str, ...]:
    return wordnet_neighbours(word, count, furthest=0)


def _related(synset: Any) -> Iterator[tuple[int, Any]]:
    yield 0, synset
    for other in synset.similar_tos() + synset.also_sees() + synset.verb_groups():
        yield 1, other
    for other in synset.hypernyms() + synset.hyponyms():
        yield 2, other
