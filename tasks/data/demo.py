"""The built-in data sets, made from WordNet so that they need no download."""

import random
from collections import Counter
from functools import cache

from textsiege.core.hashing import stable_hash
from textsiege.tasks.data.table import Cells

TRAVEL_NOTES = "travel-notes"
# Both by WordNet's lexicographer file.
TOPICS = {"05": "animal", "06": "artifact", "13": "food", "20": "plant"}
ENTITY_TYPES = {"18": "PER", "15": "LOC"}
# A definition or a name goes to a split by the last digit of its hash.
TOPIC_DIGITS = {"test": (0,), "validation": (1,), "train": range(2, 10)}
NAME_DIGITS = {"test": (0, 1), "validation": (2,), "train": range(3, 10)}
SENTENCES = {"train": 1_500, "validation": 200, "test": 300}
OPENINGS = ("", "Last week", "In the spring", "After a long delay", "Years later", "That night")
CLAUSES = (
    "PER travelled to LOC by train",
    "PER left LOC without a word",
    "a letter from PER reached LOC",
    "the road to LOC was closed",
    "PER met PER near the harbour",
    "heavy rain fell on LOC and LOC",
    "the mayor of LOC thanked PER",
    "PER bought a small house in LOC",
    "nobody had heard of PER",
    "the ship sailed from LOC to LOC",
    "PER wrote a long book about LOC",
    "we were talking about LOC",
    "we were talking about PER",
    "a crowd waited for PER outside the station",
    "the market opened late",
    "PER said that the food in LOC was good",
    "the guide showed PER an old map",
)


def wordnet_topics(split: str) -> list[Cells]:
    """Definitions of nouns, labelled with the kind of thing that they define."""
    rows = (row for row in _definitions() if _digit(row[0]) in TOPIC_DIGITS[split])
    return [{"text": text, "label": topic} for text, topic in rows]


def travel_notes(split: str) -> list[Cells]:
    """Made-up sentences with tagged names of people and places. No name is in two splits."""
    names = {
        type: [name for name in listed if _digit(name) in NAME_DIGITS[split]]
        for type, listed in _names().items()
    }
    rng = random.Random(split)
    rows: dict[str, Cells] = {}
    while len(rows) < SENTENCES[split]:
        clauses = " , and ".join(rng.sample(CLAUSES, rng.randint(1, 2)))
        words: list[str] = []
        tags: list[str] = []
        for slot in f"{rng.choice(OPENINGS)} {clauses} .".split():
            filled = rng.choice(names[slot]).split("_") if slot in names else [slot]
            words += filled
            tags += [f"B-{slot}", *[f"I-{slot}"] * (len(filled) - 1)] if slot in names else ["O"]
        words[0] = words[0][0].upper() + words[0][1:]
        if set(tags) != {"O"}:
            rows[" ".join(words)] = {"tokens": words, "tags": tags}
    return list(rows.values())


DEMO_SOURCES = {"wordnet-topics": wordnet_topics, TRAVEL_NOTES: travel_notes}


@cache
def _digit(text: str) -> int:
    return int(stable_hash(text), 16) % 10


def _nouns() -> list[str]:
    from textsiege.attackers.resources.wordnet import wordnet_folder

    return (wordnet_folder() / "data.noun").read_text("utf-8").splitlines()


@cache
def _definitions() -> list[tuple[str, str]]:
    definitions = set()
    for line in _nouns():
        fields, _, gloss = line.partition(" | ")
        text = gloss.partition('; "')[0].strip()  # the rest is examples of use
        topic = TOPICS.get(fields.split()[1]) if gloss else None
        if topic and 8 <= len(text.split()) <= 30:
            definitions.add((text, topic))
    topics_of_text = Counter(text for text, _ in definitions)
    return sorted(row for row in definitions if topics_of_text[row[0]] == 1)


@cache
def _names() -> dict[str, list[str]]:
    names: dict[str, set[str]] = {type: set() for type in ENTITY_TYPES.values()}
    for line in _nouns():
        if " @i " in line and (fields := line.split())[1] in ENTITY_TYPES:  # an instance
            spellings = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            names[ENTITY_TYPES[fields[1]]].update(name for name in spellings[:2] if name.istitle())
    shared = set.intersection(*names.values())
    return {type: sorted(listed - shared) for type, listed in names.items()}
