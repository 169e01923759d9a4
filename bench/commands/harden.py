"""`textsiege harden`: train a checkpoint on its worst edits, choose a strength, and test it."""

import json
import shutil
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from textsiege.bench.config.entries import Table
from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.config.schema import Config
from textsiege.bench.config.validation import normalise_word
from textsiege.bench.describe import HARDENING_FILE
from textsiege.bench.display import Display
from textsiege.bench.inputs import Inputs
from textsiege.bench.pipeline.run import run_pipeline
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.report_folder import publish
from textsiege.core.errors import UsageError, as_usage_error, listed_names
from textsiege.core.files import atomic_write
from textsiege.core.text import fields_of
from textsiege.defenders import model_io
from textsiege.defenders.deployable import save_blend
from textsiege.reports.hardening import HARDENED, ORIGINAL, hardening_lines
from textsiege.reports.results import ResultsTable
from textsiege.victims.transformer.hub import find_checkpoint
from textsiege.victims.transformer.loading import INNER_MODEL, read_config

TRAINED, STRENGTH = "edit-training", "strength "  # in the rows' names
STRENGTHS = (1.0, 0.7, 0.4)  # shares of the way from the original weights to the trained ones
SAMPLE, FEW_TEXTS = 200, 30
UNSAID = "Cells:", "For the folder", "Labels for strength", "Every defender"  # of a run's messages
TRAINING = {"epochs": 3, "warmup": 0.06}
BASE_RATE, BASE_WIDTH = 3e-5, 768  # a narrower model takes a larger learning rate
# Cheap, and like the edits that it trains on.
SWAPS, TYPOS = {"kind": "exhaustive", "max_candidates": 8}, {"kind": "deepwordbug"}
SHORT_PADDING: Table = {"name": "Short padding", "kind": "padding", "overflow": False}
# The first makes edits that the training never sees, and the others are blind to scores.
FRESH_ATTACKS: list[Table] = [
    {"kind": "bert-attack"},
    {"name": "Label-only (word)", "kind": "label-only"},
    {"name": "Label-only (character)", "kind": "label-only", "level": "character"},
    {"kind": "disguise-all"},
]


class _Brief(Display):
    """Each stage reads the same data and models, so nothing about them is said twice."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def say(self, message: str, style: str | None = None) -> None:
        if message not in self._said and not message.startswith(UNSAID):
            super().say(message, style)
        self._said.add(message)


@dataclass(frozen=True)
class Hardening:
    model: str
    train: str
    test: str
    overrides: Sequence[str]
    store: RunFolder
    device: str
    workers: int | None

    @property
    def folder(self) -> Path:
        return self.store.path / "model"

    def planned(self) -> Config:
        """The training and the final attacks as one run, for an estimate."""
        return self._config(
            [self._row(ORIGINAL, self.model), self._training_row], self._final_attacks, ()
        )

    def run(self, max_drop: float) -> tuple[list[str], bool]:
        """The lines to print, and whether any work failed. The caller holds the folder's lock."""
        self._check_folder()
        display = _Brief()
        if not self.planned().data.validation:
            display.warn(
                "a tenth of --train chooses the strength. If the model has learnt those texts, its "
                "cost and threshold are misjudged: give new ones as --set data.validation=FILE."
            )
        display.status("Step 1 of 3: training on the worst edits")
        config = self._config(
            [self._training_row], [{"kind": "null", "tries": 0}], ["attacks"], True
        )
        inputs = self._run(config, display)
        blends = self._blends(inputs)
        if min(self.store.read_manifest().defenders[0].columns or [0]) < 0:
            display.warn("only the data's labels are trained and tested. Check the model's others.")

        display.status("Step 2 of 3: choosing a strength on validation data")
        rows = [
            self._row(f"{STRENGTH}{strength}", path)
            for strength, path in blends.items()
            if strength
        ]
        attacks = [SWAPS] * self._is_english + [TYPOS] + [SHORT_PADDING] * self._is_detector
        self._run(
            self._config(
                [self._row(ORIGINAL, self.model), *rows], attacks, ["attacks", "defenders"], True
            ),
            display,
        )
        strength = _best_strength(ResultsTable(self.store.read()), max_drop, display)
        shutil.rmtree(self.folder, ignore_errors=True)
        with atomic_write(self.folder) as partial:
            shutil.copytree(blends[strength], partial)

        display.status("Step 3 of 3: attacking both models on the test split")
        rows = [self._row(ORIGINAL, self.model), self._row(HARDENED, self.folder)]
        self._run(self._config(rows, self._final_attacks, ["defenders"]), display)
        [report] = publish([self.store.read()], self.store.report, display.warn)
        return hardening_lines(report, strength, max_drop, self.folder), bool(
            report.results.failures
        )

    def _check_folder(self) -> None:
        if Path(self.model).resolve() == self.folder.resolve():
            raise UsageError(
                f"{self.folder} would be replaced. Choose another --out.", "would-overwrite"
            )
        present = {path.name for path in self.folder.glob("*")}
        blends = (path.parent for path in self.store.path.glob(f"models/*/{HARDENING_FILE}"))
        written = {path.name for blend in blends for path in blend.iterdir()}
        if others := sorted(present - written):
            raise UsageError(
                f"{self.folder} will be replaced, and {listed_names(others)} there is not "
                "textsiege's own. Move that away, or choose another --out.",
                "would-overwrite",
            )

    def _run(self, config: Config, display: Display) -> Inputs:
        return run_pipeline(config, self.store, self.device, display, self.workers)

    def _config(
        self,
        rows: list[Table],
        attacks: list[Table],
        ignored: Sequence[str],
        on_validation: bool = False,
    ) -> Config:
        """`ignored` has the sections in which the user's overrides are for another stage."""
        trains = any(row["kind"] == TRAINED for row in rows)
        data = {"train": self.train, "test": self.test, "sample": SAMPLE}
        tables = {
            "data": data,
            "defenders": rows,
            "attacks": attacks,
            "model": dict(self._training) if trains else {},
        }
        skipped = (*ignored, *(() if trains else ("data.max_train", "data.label_noise")))
        overrides = [
            each for each in self.overrides if not normalise_word(each).startswith(skipped)
        ]
        overrides.append(f"data.split={'validation' if on_validation else 'test'}")
        config = config_from_tables(deepcopy(tables), Path.cwd(), overrides)
        if config.task.kind not in ("classification", "detection") or config.seeds[1:]:
            raise UsageError(
                "harden makes one classifier or detector. For a tagger or several seeds, run a "
                'config with kind = "edit-training" and a checkpoint.',
                "bad-options",
            )
        return config

    @staticmethod
    def _row(name: str, path: str | Path) -> Table:
        return {"name": name, "kind": "checkpoint", "path": str(path)}

    @property
    def _training_row(self) -> Table:
        return {"kind": TRAINED, "checkpoint": self.model}

    @cached_property
    def _training(self) -> dict[str, Any]:
        [original] = self._config(
            [self._row(ORIGINAL, self.model)], [TYPOS], ("attacks", "defenders")
        ).defenders
        files = find_checkpoint(original.checkpoint or self.model, "--model")
        if (files.folder / INNER_MODEL).is_dir():
            raise UsageError(
                "--model has layers that plain transformers cannot load. Harden a plain model.",
                "bad-options",
            )
        with as_usage_error("--model", self.model):
            width = getattr(
                read_config(files.base_folder or files.folder), "hidden_size", BASE_WIDTH
            )
        return TRAINING | {"learning_rate": float(f"{BASE_RATE * (BASE_WIDTH / width) ** 1.5:.1g}")}

    @cached_property
    def _settings(self) -> Config:
        return self._config([self._training_row], [TYPOS], ["attacks"])

    @property
    def _is_detector(self) -> bool:
        return self._settings.task.kind == "detection"

    @property
    def _is_english(self) -> bool:
        return self._settings.data.is_english

    @property
    def _final_attacks(self) -> list[Table]:
        # No training helps against padding that overflows the model, so that is told apart.
        cheap, last = (SHORT_PADDING, [{"kind": "padding"}]) if self._is_detector else (TYPOS, [])
        if self._is_english:
            return [SWAPS, cheap, *FRESH_ATTACKS, *last]
        return [cheap, {"kind": "bae"}, *FRESH_ATTACKS[2:], *last]

    def _blends(self, inputs: Inputs) -> dict[float, Path]:
        """A deployable folder for each strength, and for 0, which is the original."""
        [entry] = self.store.read_manifest().models
        if entry.failure:
            raise UsageError(f"the training failed: {entry.failure}.", "training-failed")
        weights = self.store.weights_of(entry)
        folders = {
            each: self.store.model(f"{weights.name}-{100 * each:.0f}") for each in (*STRENGTHS, 0.0)
        }
        if missing := [each for each in folders if not folders[each].exists()]:
            original, trained = (
                inputs.starting_from(entry.defender).untrained(),
                model_io.load(weights),
            )
            texts = [text for example in inputs.dataset.train for text in fields_of(example.text)]
            for strength in missing:
                seen = (
                    ["characters", "disguises", *["padding"] * self._is_detector]
                    if strength
                    else []
                )
                record = {
                    "strength": strength,
                    "edits": seen,
                    "neighbours": inputs.resource_keys.get("neighbours"),
                }
                with atomic_write(folders[strength]) as partial:
                    save_blend(original, trained, strength, partial, texts)
                    (partial / HARDENING_FILE).write_text(json.dumps(record) + "\n", "utf-8")
        return folders


def _best_strength(results: ResultsTable, max_drop: float, display: Display) -> float:
    """The one that gains most under attack, among those whose cost is allowed. It may be 0."""
    run = results.run
    if results.failures:
        raise UsageError("some validation searches failed, as the warnings say.", "run-unfinished")
    attacks = [name for name in run.attack_titles if results.seeds(ORIGINAL, name).has("aua")]
    if (size := len(run.manifest.data.sample)) < FEW_TEXTS:
        display.warn(f"only {size} validation texts choose the strength, so chance plays a part.")
    gains = {0.0: 0.0}
    for name in run.defender_titles:
        figures = [
            f"{run.attack_titles[each]} {results.text(name, 'aua', each)}" for each in attacks
        ]
        costs = []
        for column, metric in run.task.metrics.of_kind("main").items():
            change = results.seeds(name).mean(column) - results.seeds(ORIGINAL).mean(column)
            costs.append(round(change if metric.lower_is_better else -change, 9))
            figures.append(f"{metric.title} {results.text(name, column)}")
        display.say(f"On validation data, {name} has: {', '.join(figures)}.")
        if name != ORIGINAL and attacks and not any(cost > max_drop for cost in costs):
            gains[float(name.removeprefix(STRENGTH))] = fmean(
                results.seeds(name, each).mean("aua") - results.seeds(ORIGINAL, each).mean("aua")
                for each in attacks
            )
    best = max(gains, key=gains.__getitem__)
    display.say(f"It keeps strength {best}." if best else "It keeps the original weights.")
    return best
