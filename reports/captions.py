"""The words that go with every table and plot: what was measured, and how far to trust it."""

from collections import Counter
from typing import Any

import pandas as pd

from .metrics import sample_records
from .plain_text import one_line, without_folders
from .run_data import WORST_CASE, RunData

FLAG_MEANINGS = {
    "incomplete": "not every example has been attacked, so no rate is given; run again to finish",
    "errors": "some searches raised an error, and count as not robust; --retry-errors repeats them",
    "unreliable": "more than 1% of the examples raised an error",
    "unconfirmed": "a claimed success did not hold when scored again, and counts as failed",
    "budget": "some searches ran out of queries, and count as failed",
    "uneditable": "some texts gave the attack nothing to edit; they count as failed searches, but "
    "that is not robustness",
    "long": "of some very long texts, only the start, which the model reads, was searched",
}
DEFENDER_FLAGS = {
    "guessing": "Clean% is not clearly above that of always giving the commonest class, so Aua% "
    "says nothing about robustness",
    "random": "it scores the same text differently when asked again, which misleads the searches",
    "randomised": "it is searched and judged on single draws, so Aua% may be far too high or low",
    "batch": "a text's scores depend on the texts beside it, so the figures do not repeat",
    "crashed": "training or loading failed",
    "unscored": "it raised an error on some clean test texts, which count as wrong",
    "reconstruction": "our reading of a paper that has no public code",
}
METRICS_NOTE = (
    "Clean% is on the whole test split. Aua% is accuracy under attack on the sample, and an upper "
    "bound on robustness. The worst case counts an example only if it survives every attack."
)
FLAG_DETAILS = {
    "errors": " ({row.error} of {row.n}, Aua% at most {row.aua_with_errors:.1f})",
    "uneditable": " ({row.no_candidates} of {row.failed} failures)",
}
SHOWN_ERRORS = 5


def threat_text(run: RunData) -> str:
    threat = run.manifest["config"]["threat"]
    overrides = [f"{key} {value}" for key, value in threat.items() if value is not None][1:]
    return threat["preset"] + (f" with {', '.join(overrides)}" if overrides else "")


def setting(run: RunData) -> str:
    """One line: the data, backbone, sample, preset and resource set."""
    data, config, precision = run.manifest["data"], run.manifest["config"], run.precision
    return one_line(
        f"Data: {data['name']}. Backbone: {run.manifest['backbone']}. "
        f"Sample: {len(data['sample']):,} of {data['test_size']:,} test examples. "
        f"Preset: {threat_text(run)}. Resources: {config['resources']['set']}."
        + f" Searched in {precision}, then in float32 where that failed."
        * (precision != "float32")
    )


def notes(run: RunData, results: pd.DataFrame) -> list[str]:
    found = [
        METRICS_NOTE,
        *run.manifest["data"].get("caveats", ()),
        *_training_note(run),
        *filter(None, map(_defender_note, run.manifest["defenders"])),
        *_sweep_note(run),
        resource_note(run),
    ]
    found += [
        f"{model['defender']}, seed {model['seed']}, failed: {model['failure']}"
        for model in run.manifest["models"]
        if model.get("failure")
    ]
    found += [
        f"Flag unscored: {model['defender']}, seed {model['seed']}, raised an error on {count:,} "
        "of the clean test texts, which count as wrong in Clean%."
        for model in run.manifest["models"]
        if (count := (run.predictions[model["predictions"]]["prediction"] < 0).sum())
    ]
    return [one_line(note) for note in found + _flag_notes(run, results) + _error_notes(run)]


def _training_note(run: RunData) -> list[str]:
    model, spread = run.manifest["config"]["model"], []
    counts = sorted({*Counter(each["defender"] for each in run.manifest["models"]).values()})
    if counts[-1] > 1:
        seeds = " or ".join(map(str, counts))
        spread = [
            f"Figures are the mean and standard deviation of {seeds} seeds; an interval is "
            "the mean of theirs."
        ]
    if not run.manifest["data"]["train_size"]:
        return spread
    return [
        f"Training: {run.manifest['data']['train_size']:,} examples, {model['epochs']} "
        f"epoch{'s' * (model['epochs'] > 1)}, learning rate {model['learning_rate']:g}, "
        f"batch size {model['batch_size']}.",
        *(spread or ["One training seed: the intervals leave out the variation between seeds."]),
    ]


def _defender_note(defender: dict[str, Any]) -> str:
    settings = defender["settings"].items()
    shown = [
        f"{key} {str(without_folders(value)).lower()}"
        for key, value in settings
        if value is not None
    ]
    parts = [part for part in (", ".join(shown), defender["note"]) if part]
    return f"{defender['name']}: {'; '.join(parts)}." if parts else ""


def _sweep_note(run: RunData) -> list[str]:
    note = "A value chosen from a sweep is tuned on these examples. Confirm it on others."
    return [note] * any("sweep" in each for each in run.manifest["defenders"])


def resource_note(run: RunData) -> str:
    resources = run.manifest["resources"]
    parts = "; ".join(f"{role}: {name}" for role, name in resources["names"].items())
    if resources["set"] == "portable":
        return f"Portable resources differ from the papers', so figures do not compare ({parts})."
    return f"Reference resources ({parts})."


def _flag_notes(run: RunData, results: pd.DataFrame) -> list[str]:
    found = []
    for flag in ("guessing", "random", "randomised", "batch"):
        flagged = results[[flag in flags.split(";") for flags in results["flags"]]]
        if names := flagged["defender"].unique().tolist():
            found.append(f"Flag {flag} ({DEFENDER_FLAGS[flag]}): {', '.join(names)}.")
    cells = results[results["attack"] != WORST_CASE]
    for flag, meaning in FLAG_MEANINGS.items():
        places = [
            f"{row.defender} under {run.attack_titles[row.attack]}"
            + FLAG_DETAILS.get(flag, "").format(row=row)
            for row in cells.itertuples()
            if flag in row.flags.split(";")
        ]
        if places:
            found.append(f"Flag {flag} ({meaning}): {', '.join(dict.fromkeys(places))}.")
    return found


def _error_notes(run: RunData) -> list[str]:
    causes = Counter(
        str(record.get("error"))[:200]
        for cell in run.manifest["cells"]
        for record in sample_records(run, cell)
        if record and record["outcome"] == "error"
    )
    return [
        f"Error in {count:,} of the searches: {cause}"
        for cause, count in causes.most_common(SHOWN_ERRORS)
    ]
