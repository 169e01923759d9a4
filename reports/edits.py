"""What successful attacks changed: in one text, and most often over a defender's successes."""

import re
import string
from collections import defaultdict
from typing import Any

import pandas as pd
from rapidfuzz.distance import DamerauLevenshtein, Indel

from textsiege.core.disguises import ALL_TRICKS, disguises_of
from textsiege.core.text import CHINESE
from textsiege.reports.run_data import RunData

_TOKEN = re.compile(rf"(?:(?!{CHINESE.pattern})\w)+|.", re.DOTALL)  # Chinese goes by the character
COLUMNS = ["defender", "class", "what", "value", "examples", "alone", "broken"]
MAX_WORDS = 100  # of each class, in weak_spots.csv
TYPO_DISTANCE = 2
WORD_EDITS = ("neighbours", "wordnet", "bert-attack", "bae", "insertions", "synonyms", "names")


def word_diff(original: str, adversarial: str) -> list[tuple[str, str, str]]:
    """The texts as (kept, old, new) pieces: kept + old spell the first, kept + new the second."""
    before, after = _TOKEN.findall(original), _TOKEN.findall(adversarial)
    triples = [["", "", ""]]
    for step in Indel.opcodes(before, after):
        old = "".join(before[step.src_start : step.src_end])
        new = "".join(after[step.dest_start : step.dest_end])
        last = triples[-1]
        if step.tag != "equal":
            last[1] += old
            last[2] += new
        elif last == ["", "", ""]:
            last[0] = old
        elif old.isspace() and not (last[1] and last[2]):
            # A space that lines up by chance would cut one edit in two.
            last[1] += old
            last[2] += new
        else:
            triples.append([old, "", ""])
    return [(kept, old, new) for kept, old, new in triples]


def kind_of_edit(old: str, new: str, swaps_words: bool) -> str:
    if not new.strip():
        return "deletion"
    if not old:
        return "padding"
    if swaps_words:
        return "insertion" if old in new.split() else "word swap"
    if trick := next(
        (trick for trick in ALL_TRICKS if new in disguises_of(old, trick, False)), None
    ):
        return trick
    if "".join(new.split()) == "".join(old.split()):
        return "spacing"
    is_near = DamerauLevenshtein.distance(old, new) <= max(TYPO_DISTANCE, len(old) // 2)
    return "typo" if is_near else "other"


def weak_spots(run: RunData) -> pd.DataFrame:
    """How many examples each word and kind of edit helped to break, and how many it broke alone.

    An example counts once, over all attacks and seeds.
    """
    if not run.has_texts:
        return pd.DataFrame(columns=COLUMNS)
    examples: dict[tuple[str, ...], set[str]] = defaultdict(set)
    alone: dict[tuple[str, ...], set[str]] = defaultdict(set)
    broken: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for cell in (cell for cell in run.manifest.cells if cell.attack in run.worst_case_attacks):
        attack = run.manifest.attack(cell.attack)
        for success in (success for r in run.stored_records(cell) for success in r.successes):
            group = cell.defender, run.task_of(cell).metrics.group_of(success.label)
            broken[group].add(success.example)
            swaps_words = attack.edit_kind_of(success.stage) in WORD_EDITS
            for _, old, new in success.edits:
                word = old.strip(string.punctuation).lower() or old
                kind = "edit", kind_of_edit(old, new, swaps_words)
                for key in (("word", word), kind) if word else (kind,):
                    examples[*group, *key].add(success.example)
                    if len(success.edits) == 1:
                        alone[*group, *key].add(success.example)
    rows: list[tuple[Any, ...]] = [
        (*key, len(ids), len(alone[key]), len(broken[key[:2]])) for key, ids in examples.items()
    ]
    places = {name: place for place, name in enumerate(run.defender_titles)}
    rows.sort(key=lambda row: (places[row[0]], *row[1:3], -row[4], -row[5], row[3]))
    return pd.DataFrame(rows, columns=COLUMNS).groupby(COLUMNS[:3], sort=False).head(MAX_WORDS)
