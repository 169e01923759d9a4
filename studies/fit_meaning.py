"""Fit `meaning_kept` to the ratings that Herel, Cisneros and Mikolov collected, and validate it.

Each figure that it prints is from fits that left the pair's corpus out.
"""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from urllib.parse import quote

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from textsiege.attackers.resources import meaning, word_vectors
from textsiege.attackers.threats import MEANING_FLOOR
from textsiege.tasks.data.files import download

RATINGS = (
    "https://raw.githubusercontent.com/DavidHerel/semantics-preserving-encoder/"
    "1ce053f1422db72d086e2f9ae398ab56a598355a/projects/"
    "preserving-semantics-in-textual-adversarial-attacks/attack_results_100_labeled/"
)
ATTACKS = (
    "SPETFAdjusted", "SPETextFooler", "TextFoolerJin2019AdjustedUSE", "TextFoolerJin2019Adjusted",
    "TextFoolerJin2019BERT", "TextFoolerJin2019",
)  # fmt: skip
SIZES = {  # of each attack's file, which has that number in its name
    "hate": (97, 100, 23, 51, 100, 100),
    "offensive": (100, 100, 9, 47, 100, 100),
    "rotten": (100, 100, 3, 57, 100, 100),
    "yelp": (81, 100, 3, 23, 100, 100),
}
VOTES = {"strongly disagree": 1, "disagree": 2, "agree": 3, "strongly agree": 4}
TIE = 2.5
OUT = Path(__file__).parent.parent / "attackers/resources/meaning.toml"


def rated_pairs() -> Iterator[dict[str, object]]:
    for corpus, sizes in SIZES.items():
        for attack, size in zip(ATTACKS, sizes, strict=True):
            ending = "1" if corpus == "hate" and attack != ATTACKS[-1] else "1-2"
            name = f"output_{corpus}_{attack}_{size} (Responses) - Form responses {ending}.csv"
            sheet = download(RATINGS + quote(name), name).read_text("utf-8")
            for question, *answers in zip(*csv.reader(io.StringIO(sheet)), strict=True):
                texts = re.fullmatch(r"\s*TEXT1:(.*)TEXT2:(.*)", question, re.DOTALL)
                votes = [VOTES[each.lower()] for each in answers if each.lower() in VOTES]
                if texts and votes and fmean(votes) != TIE:
                    pair = texts[1].strip(), texts[2].strip()
                    yield {
                        "pair": pair,
                        "corpus": corpus,
                        "attack": attack,
                        "valid": fmean(votes) > TIE,
                    }


def fit(table: pd.DataFrame, source: str, vectors: Path | None) -> list[float]:
    rows = meaning.features(list(table["pair"]), meaning.word_cosines(vectors))
    table = table[[row is not None for row in rows]]
    inputs, model = np.array(list(filter(None, rows))), LogisticRegression()
    held_out = cross_val_predict(
        model,
        inputs,
        table["valid"],
        groups=table["corpus"],
        cv=LeaveOneGroupOut(),
        method="predict_proba",
    )[:, 1]
    table = table.assign(estimate=held_out)
    allowed = table[held_out >= MEANING_FLOOR.threshold]
    print(f"{source}: AUC {roc_auc_score(table['valid'], held_out):.3f} on {len(table):,} pairs")
    print(f"{allowed['valid'].mean():.1%} of the {len(allowed):,} that the preset allows are valid")
    for group in ("attack", "corpus"):
        print((100 * table.groupby(group)[["valid", "estimate"]].mean()).round(1))
    model.fit(inputs, table["valid"])
    return np.round([*model.intercept_, *model.coef_[0]], 3).tolist()


if __name__ == "__main__":
    ratings = pd.DataFrame(rated_pairs())
    sources = {"vectors": download(word_vectors.URL, "URL", word_vectors.SHA256), "encoder": None}
    lines = [f"{name} = {fit(ratings, name, path)}\n" for name, path in sources.items()]
    heading = "# From studies/fit_meaning.py: the bias, and the weights of the two features.\n"
    OUT.write_text(heading + "".join(lines), "utf-8")
