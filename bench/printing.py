"""The results on standard output: a table that fits a terminal, or Markdown for a pipe."""

import pandas as pd
from rich.console import Console

from textsiege.reports.captions import notes, setting
from textsiege.reports.grids import defender_grids
from textsiege.reports.run_data import RunData
from textsiege.reports.tables import markdown


def print_results(run: RunData, results: pd.DataFrame) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        print(markdown(run, results), end="")
        return
    grids = defender_grids(run, results)
    header = [label for _, label in next(iter(grids.values())).header]
    rows = [header, *(row for grid in grids.values() for row in grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(cells: list[str]) -> str:
        figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "  " + "   ".join([cells[0].ljust(widths[0]), *figures])

    console.print(f"\n{setting(run)}\n\n{line(header)}")
    for heading, grid in grids.items():
        console.print(heading, style="bold")
        console.print("\n".join(map(line, grid.rows)))
    console.print()
    for note in notes(run, results):
        console.print(note, style="dim")
