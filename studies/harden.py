"""Make the models of a study of `textsiege harden`: `python studies/harden.py CONFIG RUN_FOLDER`.

The config's first row is the original. If that is a folder, a baseline is first trained into it.
`harden` then gets the config's data and settings, so that its control trains just as long.
"""

import shutil
import sys
import tomllib
from contextlib import chdir
from pathlib import Path
from typing import Any

import tomli_w

from textsiege.bench import run
from textsiege.bench.cli import main
from textsiege.bench.store.folder import RunFolder

FILTER = {"backbone": "google/bert_uncased_L-2_H-128_A-2", "epochs": 3, "learning_rate": 3e-4}
SAMPLE = 50  # on which harden chooses its strength. The study then attacks its own, larger one


def train_filter(config: dict[str, Any], folder: Path, out: Path) -> None:
    tables = {"model": FILTER, "defenders": ["baseline"], "attacks": ["disguise-all"]}
    run(tables | {name: config[name] for name in ("task", "data")}, out=out)
    store = RunFolder(out)
    shutil.copytree(store.weights_of(store.read_manifest().models[0]), folder)


def harden(config: dict[str, Any], out: Path) -> int:
    original, data = config["defenders"][0]["path"], config["data"]
    if original.startswith(".") and not Path(original).exists():
        train_filter(config, Path(original), out)
    settings = [
        f"{section}.{tomli_w.dumps({key: value}).strip().replace(' = ', '=', 1)}"
        for section in ("task", "data", "model", "threat", "resources")
        for key, value in config.get(section, {}).items()
    ]
    options = {"model": original, "train": data["train"], "data": data["test"], "out": out}
    options |= {"sample": SAMPLE, "attack": "disguise-all", "workers": 1}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    return main(["harden", *arguments, *(f"--set={each}" for each in settings)])


if __name__ == "__main__":
    path, out = (Path(each).resolve() for each in sys.argv[1:])
    with chdir(path.parent):
        sys.exit(harden(tomllib.loads(path.read_text("utf-8")), out))
