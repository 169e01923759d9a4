"""The tables in Markdown. Names that users chose stay text."""

import re
from itertools import groupby

import pandas as pd

from textsiege.core.text import one_line
from textsiege.reports.captions import INTERVALS, notes, setting
from textsiege.reports.grids import Grid, interval_grid, paper_grid
from textsiege.reports.run_data import RunData
from textsiege.reports.sections.side_tables import side_tables


def markdown(run: RunData, results: pd.DataFrame) -> str:
    blocks = [
        markdown_text(setting(run)),
        markdown_table(paper_grid(run, results)),
        f"{INTERVALS}:",
        markdown_table(interval_grid(run, results)),
        *(
            f"{markdown_text(caption)}:\n\n{markdown_table(grid)}"
            for caption, grid in side_tables(run, results)
        ),
        "\n".join(f"- {markdown_text(note)}" for note in notes(run, results)),
    ]
    return "\n\n".join(blocks) + "\n"


def markdown_text(text: str) -> str:
    # An underscore inside a word is not emphasis, and reads better bare.
    inline = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return re.sub(r"^(\d*)([-+#.)]+ )", r"\1\\\2", inline)  # a heading or a list


def markdown_table(grid: Grid) -> str:
    header = [
        f"{group} {label}".strip() if index == 0 else label
        for group, columns in groupby(grid.header, key=lambda column: column[0])
        for index, (_, label) in enumerate(columns)
    ]
    escaped = [[markdown_text(cell) for cell in row] for row in [header, *grid.rows]]
    names, *figures = zip(*escaped, strict=True)
    columns = [[cell.ljust(max(map(len, names))) for cell in names]]
    columns += [[cell.rjust(max(map(len, column))) for cell in column] for column in figures]
    head, *body = zip(*columns, strict=True)
    rule = ("-" * len(head[0]), *("-" * (len(cell) - 1) + ":" for cell in head[1:]))
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
