"""CSV files, in which no text becomes a formula."""

import re

import pandas as pd

from textsiege.reports.run_data import RunData, final_label


def csv_text(table: pd.DataFrame) -> str:
    texts = {name: table[name].map(_inert) for name in table.select_dtypes(exclude="number")}
    if "threshold" in table:  # in full, since near 1 every digit counts
        texts["threshold"] = table["threshold"].map(str, na_action="ignore")
    return table.assign(**texts).to_csv(index=False, float_format="%.4f", lineterminator="\n")


def adversarial_texts(run: RunData) -> pd.DataFrame:
    """Every success, with class names, for a person to read."""
    rows = [
        record
        | cell.place
        | {"words_changed": len(record["edits"])}
        | {"label": run.task_of(cell).show(final_label(record), record["adversarial"])}
        | {"prediction": run.task_of(cell).show(record["prediction"], record["adversarial"])}
        for cell in run.manifest.cells
        for record in run.sample_records(cell)
        if record and record["outcome"] == "success" and record["text"] is not None
    ]
    place = ["defender", "seed", "attack", "example"]
    return pd.DataFrame(
        rows,
        columns=[
            *place,
            "label",
            "prediction",
            "text",
            "text_pair",
            "adversarial",
            "words_changed",
            "similarity",
            "stage",
        ],
    )


def _inert(cell: object) -> object:
    """The cell, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if not isinstance(cell, str):
        return cell
    # A lone carriage return is not quoted, and would end the row.
    text = re.sub("\r\n?", "\n", cell)
    return f"'{text}" if re.match(r"[\t\r]|\s*[-=+@]", cell) else text


def suspects(run: RunData) -> pd.DataFrame:
    """The training rows that a defender took for mislabelled, the least likely label first."""
    return pd.DataFrame(
        {"defender": model.defender, "seed": model.seed} | row
        for model in run.manifest.models
        for row in run.profiles.get(model.predictions, {}).get("suspects", ())
    )
