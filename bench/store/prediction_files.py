"""Read a model's stored predictions, which may be millions of lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textsiege.bench.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd


def read_predictions(path: Path) -> "pd.DataFrame":
    """`example`, `label`, `confidence` and `prediction`, which is -1 after an error."""
    import numpy as np
    import pyarrow
    import pyarrow.json

    types = {"example": "string", "label": "int32", "prediction": "int32"}
    schema = pyarrow.schema(types | {"logits": pyarrow.list_(pyarrow.float64())})
    table = schema.empty_table()
    if path.exists():
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
        try:
            table = pyarrow.json.read_json(path, parse_options=options)
        except pyarrow.ArrowInvalid as error:
            raise UsageError(f"{path} is damaged. Delete it, and run again.") from error
    found = table.select(["example", "label"]).to_pandas()
    found["prediction"], found["confidence"] = (
        table["prediction"].fill_null(-1).to_numpy(),
        np.nan,
    )
    if (scored := table["logits"].is_valid().to_numpy()).any():
        logits = table["logits"].combine_chunks().flatten().to_numpy().reshape(scored.sum(), -1)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        found.loc[scored, "confidence"] = 1 / odds.sum(axis=1)
    return found


def predictions_agree(path: Path, rows: Iterable[dict[str, Any]]) -> bool:
    """Whether these logits are the stored ones, but for rounding."""
    with path.open("rb") as file:
        stored = {row["example"]: row["logits"] or () for row in map(json.loads, file)}
    return all(
        abs(old - new) < 1e-3
        for row in rows
        for old, new in zip(stored[row["example"]], row["logits"] or (), strict=False)
    )
