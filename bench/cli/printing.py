"""The results on standard output: a table that fits a terminal, or Markdown for a pipe."""

from itertools import chain

import pandas as pd
from rich.console import Console

from textsiege.reports.captions import notes, setting
from textsiege.reports.grids import NARROW_HEADER, rows_by_defender
from textsiege.reports.run_data import RunData
from textsiege.reports.sections.side_tables import side_tables
from textsiege.reports.tables.markdown import markdown


def print_results(run: RunData, results: pd.DataFrame) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        print(markdown(run, results), end="")
        return
    sections = rows_by_defender(run, results)
    columns = zip(NARROW_HEADER, *chain.from_iterable(sections.values()), strict=True)
    widths = [max(map(len, column)) for column in columns]

    def line(cells: list[str]) -> str:
        figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "  " + "   ".join([cells[0].ljust(widths[0]), *figures])

    console.print(f"\n{setting(run)}\n\n{line(NARROW_HEADER)}")
    for heading, rows in sections.items():
        console.print(heading, style="bold")
        console.print("\n".join(map(line, rows)))
    console.print()
    for caption, grid in side_tables(run, results):
        console.print(f"{caption}:", style="bold")
        for name, *cells in grid.rows:
            labelled = (
                f"{label} {cell}" for (_, label), cell in zip(grid.header[1:], cells, strict=True)
            )
            console.print(f"  {name}: {'; '.join(labelled)}")
        console.print()
    for note in notes(run, results):
        console.print(note, style="dim")
