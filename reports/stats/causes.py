"""A flag's note for one row. Some flags have several causes, each with its own remedy."""

from collections import Counter

import pandas as pd

from textsiege.reports.manifest import Table
from textsiege.reports.run_data import RunData
from textsiege.reports.stats.chance import LEAST_F1
from textsiege.reports.stats.flags import FLAGS, Flag
from textsiege.reports.stats.metrics import trusted_rows
from textsiege.tasks.tagging.task import Tagging

# The key that sets how strong a defence is: the first of these that it has.
STRENGTH_KEYS = (
    "swap_rate", "max_synonyms", "mask_rate", "masks", "alpha", "epsilon", "level", "amount",
)  # fmt: skip
DETECTOR_REMEDY = "Check task.positive, the order of its scores, and its threshold."
TAGGER_REMEDY = "Check the types, or train longer or with another seed."
IDLE_REMEDIES = {
    "level": "The loss stayed above the flooding's level: train longer, or raise level.",
    "share": "The attack gave no text to add: raise share, or choose another attack.",
    "doubt_below": "It took no row for mislabelled: raise doubt_below or negative_epochs.",
    "ease_in": "The model learnt too little for its perturbation to be eased in: train longer.",
}


def flag_of(name: str, defender: str, run: RunData, results: pd.DataFrame) -> Flag:
    flag = FLAGS[name]
    settings = run.manifest.defender(defender).settings
    parts = [settings, *settings.get("with", ())]
    if name in ("guessing", "below-chance") and "false_positive_rate" in results:
        side = "not clearly above" if name == "guessing" else "clearly below"
        return Flag(
            f"its recall is {side} its false-positive rate, so Aua% says nothing about robustness",
            DETECTOR_REMEDY,
            True,
        )
    if name == "guessing" and isinstance(run.task, Tagging):
        return Flag(f"its F1 is under {LEAST_F1}, so it finds next to nothing", TAGGER_REMEDY, True)
    if name == "guessing":
        return flag._replace(remedy=_guessing_remedy(parts, results) or flag.remedy)
    if name == "idle":
        used = (key for key in IDLE_REMEDIES if any(part.get(key) is not None for part in parts))
        return flag._replace(remedy=" Or: ".join(IDLE_REMEDIES[key] for key in used) or flag.remedy)
    if name in ("no-edits", "uneditable") and (limit := _dropping_limit(defender, run)):
        meaning = f"on some texts the attack had edits, and {limit} dropped them all"
        figure = (
            "so it gets no figure" if name == "no-edits" else "and they count as failed searches"
        )
        return Flag(f"{meaning}, {figure}", "Loosen that limit, or use an attack with other edits.")
    keys = {key for part in parts for key in part}
    if name == "saw-attack" and "mimic_epochs" in keys and "attack" not in keys:
        return flag._replace(meaning="its mimic was trained on such typos, which flatters it")
    return flag


def _dropping_limit(defender: str, run: RunData) -> str | None:
    """The limit that left most of its unedited texts with no candidate, if a limit did."""
    cells = (cell for cell in run.manifest.cells if cell.defender == defender)
    records = (record for cell in cells for record in run.sample_records(cell))
    limits = Counter(
        each.get("dropped_by") for each in records if each and each.get("no_candidates")
    )
    return max(limits, key=limits.__getitem__, default=None)


def _guessing_remedy(parts: list[Table], results: pd.DataFrame) -> str | None:
    if any(part.get("ease_in") is False for part in parts):
        return "Its perturbation was at full size from the first update. Set ease_in = true."
    if trusted_rows(results).empty:
        return None
    strengths = (next((key for key in STRENGTH_KEYS if key in part), None) for part in parts)
    if keys := " or ".join(dict.fromkeys(filter(None, strengths))):
        return f"Other rows do learn, so this defence is too strong here. Lower its {keys}."
    return None
