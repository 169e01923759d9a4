"""Write a balanced sample of Davidson et al.'s tweets, and HateCheck, into data/hate.

The texts hold slurs. "toxic" joins the tweets' hateful and offensive classes.
"""

import html
import re
from pathlib import Path

import pandas as pd

from textsiege.tasks.data.files import download

TWEETS = (
    "https://raw.githubusercontent.com/t-davidson/hate-speech-and-offensive-language/"
    "cb50f7e9eb855a99abc51423bf40df0e26d6fe30/data/labeled_data.csv"
)
HATECHECK = (
    "https://raw.githubusercontent.com/paul-rottger/hatecheck-data/"
    "d84302298ceeb34f4b0dde2d8a1f4932c2caa612/test_suite_cases.csv"
)
FOLDER = Path(__file__).parent.parent / "data/hate"
SPLITS = {"test": slice(1_500), "validation": slice(1_500, 2_500), "train": slice(2_500, None)}
EACH_CLASS = 4_000
NEITHER = 2  # the class of a tweet that is neither hateful nor offensive


def masked(tweet: str) -> str:
    text = re.sub(r"https?://\S+", "URL", re.sub(r"@\w+", "@user", html.unescape(tweet)))
    return " ".join(text.split())


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    tweets = pd.read_csv(download(TWEETS, "TWEETS"))
    labels = tweets["class"].eq(NEITHER).map({True: "benign", False: "toxic"})
    table = pd.DataFrame({"text": tweets["tweet"].map(masked), "label": labels})
    table = table[~table["text"].str.lower().duplicated()]
    table = table.groupby("label").sample(EACH_CLASS, random_state=0).sample(frac=1, random_state=0)
    for split, part in SPLITS.items():
        table[part].to_csv(FOLDER / f"{split}.csv", index=False)
    cases = pd.read_csv(download(HATECHECK, "HATECHECK"))
    labels = cases["label_gold"].map({"hateful": "toxic", "non-hateful": "benign"})
    checks = pd.DataFrame({"text": cases["test_case"].str.strip(), "label": labels})
    checks.assign(gold=labels).to_csv(FOLDER / "hatecheck.csv", index=False)
