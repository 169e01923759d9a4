"""Write IMDB into data/imdb, in an order that does not depend on the copy that it came from."""

import csv
import random
from pathlib import Path

from datasets import load_dataset

FOLDER = Path(__file__).parent.parent / "data/imdb"
CLASSES = ("negative", "positive")
VALIDATION_ROWS = 500

Row = tuple[str, str]  # a review and its class


def splits_of(train: list[Row], test: list[Row]) -> dict[str, list[Row]]:
    """The corpus repeats some reviews, even across its splits. Each is kept in one split alone."""

    def shuffled(rows: set[Row]) -> list[Row]:
        return random.Random(0).sample(sorted(rows), len(rows))

    rest = shuffled(set(train) - set(test))
    return {
        "test": shuffled(set(test)),
        "validation": rest[:VALIDATION_ROWS],
        "train": rest[VALIDATION_ROWS:],
    }


if __name__ == "__main__":
    corpus = load_dataset("stanfordnlp/imdb")
    train, test = (
        [(row["text"].strip(), CLASSES[row["label"]]) for row in corpus[split]]
        for split in ("train", "test")
    )
    FOLDER.mkdir(parents=True, exist_ok=True)
    for split, rows in splits_of(train, test).items():
        with (FOLDER / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
