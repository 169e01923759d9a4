"""Why a model fails: the words and the kinds of edit that its successes have, for each class."""

import string
from collections import defaultdict
from typing import Any

import pandas as pd
from rapidfuzz.distance import DamerauLevenshtein

from textsiege.core.disguises import TRICKS, disguises_of
from textsiege.core.text import one_line
from textsiege.reports.grids import Grid
from textsiege.reports.run_data import RunData, successes_of

CAPTION = (
    "The words and kinds of edit behind most successes, with the examples that each helped to break"
)
COLUMNS = ["defender", "class", "what", "value", "examples", "alone", "broken"]
SHOWN = 5
SHOWN_CLASSES = 10
KEPT = 100  # words of each class, in the CSV file
TYPO_DISTANCE = 2
WORD_EDITS = ("neighbours", "wordnet", "bert-attack", "bae", "insertions", "synonyms", "names")


def kind_of_edit(old: str, new: str, swaps_words: bool) -> str:
    if not new.strip():
        return "deletion"
    if swaps_words:
        return "insertion" if old in new.split() else "word swap"
    if trick := next((trick for trick in TRICKS if new in disguises_of(old, trick)), None):
        return trick
    if "".join(new.split()) == "".join(old.split()):
        return "spacing"
    is_near = DamerauLevenshtein.distance(old, new) <= max(TYPO_DISTANCE, len(old) // 2)
    return "typo" if is_near else "other"


def weak_spots(run: RunData) -> pd.DataFrame:
    """An example counts once, over all attacks and seeds. `alone` is with no other edit."""
    if not run.has_texts:
        return pd.DataFrame(columns=COLUMNS)
    examples: dict[tuple[str, ...], set[str]] = defaultdict(set)
    alone: dict[tuple[str, ...], set[str]] = defaultdict(set)
    broken: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for cell in (cell for cell in run.manifest.cells if cell.attack in run.worst_case_attacks):
        attack = run.manifest.attack(cell.attack)
        records = filter(None, run.sample_records(cell))
        for success in (success for record in records for success in successes_of(record)):
            group = cell.defender, run.task_of(cell).group_of(success["label"])
            broken[group].add(success["example"])
            swaps_words = attack.edit_kind_of(success.get("stage")) in WORD_EDITS
            for _, old, new in success["edits"]:
                word = old.strip(string.punctuation).lower() or old
                for key in (("word", word), ("edit", kind_of_edit(old, new, swaps_words))):
                    examples[*group, *key].add(success["example"])
                    if len(success["edits"]) == 1:
                        alone[*group, *key].add(success["example"])
    rows: list[tuple[Any, ...]] = [
        (*key, len(ids), len(alone[key]), len(broken[key[:2]])) for key, ids in examples.items()
    ]
    places = {name: place for place, name in enumerate(run.defender_titles)}
    rows.sort(key=lambda row: (places[row[0]], *row[1:3], -row[4], -row[5], row[3]))
    return pd.DataFrame(rows, columns=COLUMNS).groupby(COLUMNS[:3], sort=False).head(KEPT)


def weak_spot_grid(run: RunData, spots: pd.DataFrame) -> Grid:
    rows = []
    for defender, of_defender in spots.groupby("defender", sort=False):
        weakest = of_defender.groupby("class")["broken"].max().nlargest(SHOWN_CLASSES)
        for name, count in weakest.items():
            own = of_defender[of_defender["class"] == name]
            tops = (own[own["what"] == what].head(SHOWN).itertuples() for what in ("word", "edit"))
            lists = (", ".join(f"{row.value[:40]} ({row.examples})" for row in top) for top in tops)
            title = f"{run.defender_titles[defender]}, {name}"
            rows.append(list(map(one_line, [title, str(count), *lists])))
    return Grid([("", name) for name in ("Defender and class", "Broken", "Words", "Edits")], rows)
