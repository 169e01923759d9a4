"""Seeded random sentences with entities, a tagger by rule, and plain transformers as a tagger."""

import random

import torch
from seqeval.metrics.sequence_labeling import get_entities

from textsiege.tasks.tagging.entities import Entity

TYPES = ("LOC", "PER")


def random_entities(rng, words, flat=True):
    if not flat:
        count = rng.randint(0, 4)
        places = (rng.sample(range(words), rng.randint(1, min(3, words))) for _ in range(count))
        return sorted({Entity.at(each, rng.choice(TYPES)) for each in places})
    entities, place = [], 0
    while place < words:
        stop = min(words, place + rng.randint(1, 3))
        if rng.random() < 0.5:
            entities.append(Entity(((place, stop),), rng.choice(TYPES)))
        place = stop
    return entities


def random_sentences(count, flat=True):
    for seed in range(count):
        rng = random.Random(seed)
        words = rng.randint(1, 12)
        yield words, random_entities(rng, words, flat)


def by_seqeval(tags):
    return [
        {"type": type, "spans": [[start, last + 1]]} for type, start, last in get_entities(tags)
    ]


def by_capitals(sentences):
    """A capital makes a name, which is a place after one of a few words."""

    def tags(words):
        found = ["O"]
        for before, word in zip(words, words[1:], strict=False):  # noqa: RUF007
            if not word[0].isupper():
                found.append("O")
            elif found[-1] != "O":
                found.append(f"I{found[-1][1:]}")
            else:
                found.append("B-LOC" if before in ("to", "in", "on", "left", "of") else "B-PER")
        return found

    return [tags(sentence.split(" ")) for sentence in sentences]


@torch.no_grad()
def plain_tags(model, tokenizer, sentence):
    words = sentence.split(" ")
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    best = model(**inputs).logits[0].argmax(dim=1)
    firsts = (inputs.word_to_tokens(place).start for place in range(len(words)))
    return [model.config.id2label[int(best[first])] for first in firsts]
