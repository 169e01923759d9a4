"""Equal keys give equal weights and records, whatever the order of the files' rows."""

import json
import random
from pathlib import Path

import pytest

from support.project import TEST_ROWS, records
from support.reviews import SYNONYMS, reviews, write_reviews
from textsiege.bench.cli import main

FEW_DRAWS = "draws=3, search_draws=1"
RANDOMISED = (f'{{kind="{kind}", {FEW_DRAWS}}}' for kind in ("ranmask", "rsmi", "safer", "dne"))
DEFENDERS = f'[{{kind="baseline"}}, {", ".join(RANDOMISED)}]'
SPLITS = {"train": reviews(48, seed=6), "validation": reviews(40, seed=7), "test": TEST_ROWS}


def run_shuffled(seed):
    for name, rows in SPLITS.items():
        write_reviews(Path(f"{name}.jsonl"), random.Random(seed).sample(rows, len(rows)))
    settings = [f"defenders={DEFENDERS}", "data.validation=validation.jsonl", "data.sample=2"]
    lines = (json.dumps({"word": word, "neighbors": near}) for word, near in SYNONYMS.items())
    Path("near.jsonl").write_text("\n".join(lines))
    settings.append("resources.neighbours=near.jsonl")
    assert main(["run", "films.toml", f"--out={seed}", *(f"--set={x}" for x in settings)]) == 0
    models = {
        folder.name: (
            (folder / "model.safetensors").read_bytes(),
            json.loads((folder / "training.json").read_text())["validation_accuracy"],
        )
        for folder in Path(f"{seed}/models").iterdir()
        if (folder / "model.safetensors").exists()
    }
    return models, records(Path(str(seed)))


@pytest.mark.usefixtures("run")
@pytest.mark.long
def test_the_order_of_rows_changes_nothing():
    first, second = map(run_shuffled, (1, 2))
    assert len(first[0]) == 5
    assert first == second
