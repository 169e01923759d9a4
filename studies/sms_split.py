"""Write the SMS Spam Collection's three splits into data/sms_spam. It is published as one file."""

import csv
import random
from pathlib import Path

from textsiege.tasks.data.files import download

SOURCE = (
    "https://raw.githubusercontent.com/justmarkham/pycon-2016-tutorial/"
    "5339710562cc46c4a32a369d63f1e8751a18a54e/data/sms.tsv"
)
FOLDER = Path(__file__).parent.parent / "data/sms_spam"
SPLITS = {"test": slice(1_600), "validation": slice(1_600, 2_600), "train": slice(2_600, None)}


def splits_of(collection: str) -> dict[str, list[tuple[str, str]]]:
    """Rows of text and label. Repeats are dropped first, so that none crosses the splits."""
    distinct: dict[str, tuple[str, str]] = {}
    for line in filter(None, collection.split("\n")):
        label, *words = line.split()
        text = " ".join(words)
        distinct.setdefault(text.lower(), (text, label))
    rows = list(distinct.values())
    random.Random(0).shuffle(rows)
    return {name: rows[part] for name, part in SPLITS.items()}


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for split, messages in splits_of(download(SOURCE, "SOURCE").read_text("utf-8")).items():
        with (FOLDER / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *messages])
