"""Load a data file as a run would."""

from textsiege.bench.data.dataset import load_dataset
from textsiege.tasks.data.config import DataConfig

LONG = "one two three four five"


def load(checkpoint=("no", "yes"), trains=False, warn=print, **keys):
    keys = {key: str(value) if hasattr(value, "parts") else value for key, value in keys.items()}
    return load_dataset(DataConfig(**keys), trains, checkpoint, warn)


def pairs_of(split):
    return [(example.text, example.label) for example in split]


def written(tmp_path, text, name="data.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name
