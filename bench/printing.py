"""The results on standard output: a table that fits a terminal, or Markdown for a pipe."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from textsiege.reports.captions import notes, setting
from textsiege.reports.grids import narrow_grid
from textsiege.reports.run_data import RunData
from textsiege.reports.tables import markdown


def print_results(run: RunData, results: pd.DataFrame) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        print(markdown(run, results), end="")
        return
    grid, table = narrow_grid(run, results), Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for _, label in grid.header:
        is_name = label in ("Defender", "Attack")
        table.add_column(
            label, justify="left" if is_name else "right", overflow="fold", no_wrap=not is_name
        )
    for row in grid.rows:
        if row[0] and table.rows:
            table.add_section()
        table.add_row(*row)
    console.print("\n" + setting(run))
    console.print(table)
    for note in notes(run, results):
        console.print(note, style="dim")
