"""The demo's data: tell from a WordNet definition what kind of thing it defines."""

from collections import Counter
from functools import cache

from textsiege.bench.data.table import Table
from textsiege.core.errors import UsageError, choices
from textsiege.core.hashing import stable_hash

NAME = "wordnet-topics"
TOPICS = {"05": "animal", "06": "artifact", "13": "food", "20": "plant"}  # by lexicographer file
TENTHS = {"test": (0,), "validation": (1,), "train": range(2, 10)}


def wordnet_topics(split: str) -> Table:
    if split not in TENTHS:
        raise UsageError(f'{NAME} has no split "{split}". {choices(split, TENTHS)}')
    rows = [
        {"text": text, "label": topic}
        for (text, topic), tenth in zip(_definitions(), _tenths(), strict=True)
        if tenth in TENTHS[split]
    ]
    return Table(f"{NAME} ({split})", enumerate(rows, 1))


@cache
def _tenths() -> list[int]:
    return [int(stable_hash(text), 16) % 10 for text, _ in _definitions()]


@cache
def _definitions() -> list[tuple[str, str]]:
    from textsiege.attackers.resources.wordnet import wordnet_folder

    definitions = set()
    for line in (wordnet_folder() / "data.noun").read_text("utf-8").splitlines():
        fields, _, gloss = line.partition(" | ")
        text = gloss.partition('; "')[0].strip()  # the rest is examples of use
        topic = TOPICS.get(fields.split()[1]) if gloss else None
        if topic and 8 <= len(text.split()) <= 30:
            definitions.add((text, topic))
    topics_of_text = Counter(text for text, _ in definitions)
    return sorted(row for row in definitions if topics_of_text[row[0]] == 1)
