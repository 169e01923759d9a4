"""Small generated film reviews, whose label is the sentiment of their adjectives."""

import json
import random

TINY = "google/bert_uncased_L-2_H-128_A-2"
ADJECTIVES = (
    ("bad", "dull", "awful", "boring", "clumsy", "tiresome"),
    ("good", "great", "funny", "moving", "clever", "charming"),
)
NOUNS = ("film", "story", "script", "cast", "ending", "music", "director", "plot")
SYNONYMS = {
    "good": ["great", "clever", "unheard"],
    "great": ["charming"],
    "dull": ["boring"],
    "boring": ["dull", "tiresome"],
    "film": ["story"],
}
ENDINGS = (
    ".",
    " from start to finish.",
    ", as my brother told me.",
    ", and we talked about the whole thing on the long walk home through the park.",
)


def reviews(count, seed=0):
    rng = random.Random(seed)
    found = {}
    while len(found) < count:
        label = len(found) % 2
        first, second = rng.sample(NOUNS, 2)
        one, two = rng.sample(ADJECTIVES[label], 2)
        found[f"The {first} is {one} and the {second} seems {two}{rng.choice(ENDINGS)}"] = label
    return list(found.items())


def write_reviews(path, rows):
    lines = [json.dumps({"text": text, "label": label}) + "\n" for text, label in rows]
    path.write_text("".join(lines))
    return path
