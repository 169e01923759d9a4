"""The tables in LaTeX. Names that users chose stay text."""

from itertools import groupby

import pandas as pd

from textsiege.core.text import one_line
from textsiege.reports.captions import INTERVALS, notes, setting
from textsiege.reports.grids import Grid, interval_grid, paper_grid
from textsiege.reports.run_data import RunData
from textsiege.reports.sections.side_tables import side_tables

_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$",
    "[": "{[}", "]": "{]}", "*": "{*}", **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
}  # fmt: skip


def latex(run: RunData, results: pd.DataFrame) -> str:
    tables = [
        _latex_table(paper_grid(run, results), " ".join([setting(run), *notes(run, results)])),
        _latex_table(interval_grid(run, results), f"{INTERVALS}. {setting(run)}"),
        *(_latex_table(grid, f"{caption}.") for caption, grid in side_tables(run, results)),
    ]
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(tables)


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(symbol, symbol) for symbol in one_line(text))


def _latex_table(grid: Grid, caption: str) -> str:
    spans = []
    rules = []
    start = 1
    for group, columns in groupby(grid.header, key=lambda column: column[0]):
        width = len(list(columns))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex_text(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    labels, *rows = (
        " & ".join(map(_latex_text, row)) + r" \\"
        for row in [[label for _, label in grid.header], *grid.rows]
    )
    lines = [
        r"\begin{table*}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
        r"\toprule",
        " & ".join(spans) + r" \\",
        " ".join(rules),
        labels,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{_latex_text(caption)}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
