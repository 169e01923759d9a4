"""Data to try tagging on: made-up sentences, with WordNet's names of people and places."""

import random
from functools import cache

from textsiege.bench.data.table import Table
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import stable_hash

NAME = "travel-notes"
TYPES = {"18": "PER", "15": "LOC"}  # by lexicographer file
SIZES = {"train": 1_500, "validation": 200, "test": 300}
TENTHS = {"test": (0, 1), "validation": (2,), "train": range(3, 10)}  # no name is in two splits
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


def travel_notes(split: str) -> Table:
    if split not in SIZES:
        raise UsageError(f'{NAME} has no split "{split}". {choices(split, SIZES)}')
    names = {
        type: [name for name in listed if int(stable_hash(name), 16) % 10 in TENTHS[split]]
        for type, listed in _names().items()
    }
    rng = random.Random(split)
    rows: dict[str, dict[str, list[str]]] = {}
    while len(rows) < SIZES[split]:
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
    return Table(f"{NAME} ({split})", enumerate(rows.values(), 1))


@cache
def _names() -> dict[str, list[str]]:
    from textsiege.attackers.resources.wordnet import wordnet_folder

    names: dict[str, set[str]] = {type: set() for type in TYPES.values()}
    for line in (wordnet_folder() / "data.noun").read_text("utf-8").splitlines():
        if " @i " in line and (fields := line.split())[1] in TYPES:  # an instance, and not a kind
            spellings = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            names[TYPES[fields[1]]].update(name for name in spellings[:2] if name.istitle())
    shared = set.intersection(*names.values())
    return {type: sorted(listed - shared) for type, listed in names.items()}
