"""Write a run's tables and plots."""

from pathlib import Path

import pandas as pd

from . import tables
from .metrics import results_table
from .plots import write_plots
from .run_data import RunData


def write_report(run: RunData, folder: Path) -> pd.DataFrame:
    results = results_table(run)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.csv").write_text(tables.csv(results), "utf-8")
    # The byte-order mark makes Excel read look-alike letters as they are.
    (folder / "adversarial.csv").write_text(tables.csv(tables.adversarial_texts(run)), "utf-8-sig")
    (folder / "results.md").write_text(tables.markdown(run, results), "utf-8")
    (folder / "results.tex").write_text(tables.latex(run, results), "utf-8")
    write_plots(run, results, folder)
    return results
