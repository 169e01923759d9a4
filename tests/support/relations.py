"""Made-up sentences whose verb gives the relation between a head and a tail."""

import json
import random

VERBS = {
    "born": ("was born in", "grew up in"),
    "left": ("fled from", "escaped from"),
    "paints": ("painted pictures of", "drew sketches of"),
    "rules": ("ruled over", "reigned over"),
}
HEADS = ("Anna", "Boris", "Carla Diaz", "David", "Elena", "Frank Moore", "Greta", "Hugo")
TAILS = ("Paris", "New York", "Oslo", "Lima", "Cairo", "Tokyo", "Rome", "San Diego")
OPENINGS = ("Long ago ", "They say that ", "As the old story goes , ", "In the end ")


def relation_rows(count, seed=0):
    rng = random.Random(seed)
    for number in range(count):
        label = sorted(VERBS)[number % len(VERBS)]
        head, tail, opening = map(rng.choice, (HEADS, TAILS, OPENINGS))
        start = f"{opening}{head} {rng.choice(VERBS[label])} "
        yield {
            "text": f"{start}{tail} around {1000 * seed + number} .",
            "head": [len(opening), len(opening + head)],
            "tail": [len(start), len(start + tail)],
            "label": label,
        }


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
