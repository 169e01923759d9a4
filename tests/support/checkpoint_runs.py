"""Short runs on trained classifiers, and the logits that they stored."""

import json

import numpy as np

from support.tiny_classifiers import TEXTS
from textsiege.bench.cli import main
from textsiege.bench.store.folder import RunFolder
from textsiege.core.hashing import stable_hash


def rows_of(texts):
    return [
        {"text": text, "label": number % 2}
        if isinstance(text, str)
        else {"text": text[0], "text_pair": text[1], "label": number % 2}
        for number, text in enumerate(texts)
    ]


def model_arguments(model, folder, texts=TEXTS):
    (folder / "test.jsonl").write_text("\n".join(map(json.dumps, rows_of(texts))))
    data = ["--data", str(folder / "test.jsonl"), "--sample=4", "--attack=deepwordbug"]
    return ["--model", str(model), *data]


def run_model(model, folder, *options, texts=TEXTS):
    """The exit status of `run --model`, into `folder`/run."""
    arguments = model_arguments(model, folder, texts)
    return main(["run", *arguments, "--out", str(folder / "run"), *options])


def manifest_of(folder):
    return RunFolder(folder / "run").read_manifest()


def stored_logits(folder, texts=TEXTS, model=0):
    file = folder / "run/predictions" / f"{manifest_of(folder).models[model].predictions}.jsonl"
    rows = map(json.loads, file.read_text().splitlines())
    by_id = {row["example"]: row["logits"] for row in rows}
    return np.array([by_id[stable_hash(text, 0)] for text in texts])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)
