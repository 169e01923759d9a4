"""Read a model's stored predictions, which may be millions of lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textsiege.core.errors import UsageError
from textsiege.core.task import Task

if TYPE_CHECKING:
    import pandas as pd


def read_predictions(path: Path, task: Task) -> "pd.DataFrame":
    """The stored predictions as a `prediction_table`, which is empty if there is no file."""
    from textsiege.reports.predictions import prediction_table

    if not path.exists():
        return prediction_table([], task)
    try:
        with path.open("rb") as file:
            return prediction_table(map(json.loads, filter(bytes.strip, file)), task)
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged. Delete it, and run again.") from error


def predictions_agree(path: Path, rows: Iterable[dict[str, Any]]) -> bool:
    """Whether these logits are the stored ones, but for rounding."""
    with path.open("rb") as file:
        stored = {row["example"]: row["logits"] for row in map(json.loads, file)}
    pairs = ((stored[row["example"]], row["logits"]) for row in rows)
    return all(np.allclose(old, new, rtol=0, atol=1e-3) for old, new in pairs if old and new)
