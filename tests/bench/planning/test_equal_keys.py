"""Equal keys give equal weights and records, whatever the order of the files' rows."""

import json
import random
from pathlib import Path

import pytest

from support.project import TEST_ROWS, records
from support.reviews import reviews, write_reviews
from textsiege.bench.cli import main

FEW_DRAWS = "draws=3, search_draws=1"
DEFENDERS = f'[{{kind="baseline"}}, {{kind="ranmask", {FEW_DRAWS}}}, {{kind="rsmi", {FEW_DRAWS}}}]'
SPLITS = {"train": reviews(48, seed=6), "validation": reviews(40, seed=7), "test": TEST_ROWS}


def run_shuffled(seed):
    for name, rows in SPLITS.items():
        write_reviews(Path(f"{name}.jsonl"), random.Random(seed).sample(rows, len(rows)))
    settings = [f"defenders={DEFENDERS}", "data.validation=validation.jsonl", "data.sample=2"]
    assert main(["run", "films.toml", f"--out={seed}", *(f"--set={x}" for x in settings)]) == 0
    models = {
        folder.name: (
            (folder / "model.safetensors").read_bytes(),
            json.loads((folder / "training.json").read_text())["validation_accuracy"],
        )
        for folder in Path(f"{seed}/models").iterdir()
    }
    return models, records(Path(str(seed)))


@pytest.mark.usefixtures("run")
def test_the_order_of_rows_changes_nothing():
    first, second = map(run_shuffled, (1, 2))
    assert len(first[0]) == 3
    assert first == second
