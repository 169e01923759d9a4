"""A small project, and ways to look into its run folder."""

import json

import pandas as pd

from support.reviews import TINY, reviews, write_reviews

TEST_ROWS = [(text, label ^ (n < 5)) for n, (text, label) in enumerate(reviews(20, seed=5))]
CONFIG = f"""
[data]
train = "train.jsonl"
test = "test.jsonl"
sample = 6
[model]
backbone = "{TINY}"
epochs = 2
batch_size = 8
learning_rate = 3e-4
[[defenders]]
kind = "baseline"
[[defenders]]
kind = "pgd"
steps = 1
[[defenders]]
kind = "stabilizer"
steps = 1
[[attacks]]
kind = "deepwordbug"
"""


def write_project(folder):
    write_reviews(folder / "train.jsonl", reviews(80, seed=6))
    write_reviews(folder / "test.jsonl", TEST_ROWS)
    (folder / "films.toml").write_text(CONFIG)
    return folder / "films.toml"


def stored(run, *parts):
    files = (path for part in parts for path in (run / part).rglob("[!.]*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files}


def records(run):
    lines = (line for path in (run / "records").iterdir() for line in path.read_text().splitlines())
    return sorted(map(json.loads, lines), key=lambda record: (record["cell"], record["example"]))


def gist(run):
    """The records, without what is particular to one folder."""
    keys = ("attack", "example", "outcome", "queries", "adversarial", "edits", "prediction")
    return sorted([str(record[key]) for key in keys] for record in records(run))


def results(run):
    return pd.read_csv(run / "report/results.csv", keep_default_na=False)
