"""CSV, Markdown and LaTeX. Names that users chose stay text in each."""

import re
from itertools import groupby

import pandas as pd

from textsiege.core.text import one_line
from textsiege.reports.run_data import RunData
from textsiege.reports.sections.side_tables import side_tables
from textsiege.reports.stats.metrics import sample_records

from .captions import notes, setting
from .grids import Grid, interval_grid, paper_grid

INTERVALS = "95% Wilson intervals"
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$",
    "[": "{[}", "]": "{]}", "*": "{*}", **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
}  # fmt: skip


def csv(table: pd.DataFrame) -> str:
    texts = {name: table[name].map(_inert) for name in table.select_dtypes(exclude="number")}
    return table.assign(**texts).to_csv(index=False, float_format="%.4f", lineterminator="\n")


def adversarial_texts(run: RunData) -> pd.DataFrame:
    """Every success, with class names, for a person to read."""
    classes = run.manifest["data"]["classes"]
    rows = [
        record
        | cell
        | {"words_changed": len(record["edits"])}
        | {key: cell.get("classes", classes)[record[key]] for key in ("label", "prediction")}
        for cell in run.manifest["cells"]
        for record in sample_records(run, cell)
        if record and record["outcome"] == "success"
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


def latex(run: RunData, results: pd.DataFrame) -> str:
    tables = [
        _latex_table(paper_grid(run, results), " ".join([setting(run), *notes(run, results)])),
        _latex_table(interval_grid(run, results), f"{INTERVALS}. {setting(run)}"),
        *(_latex_table(grid, f"{caption}.") for caption, grid in side_tables(run, results)),
    ]
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(tables)


def _inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a text as a formula."""
    if not isinstance(cell, str):
        return cell
    text = re.sub(
        "\r\n?", "\n", cell
    )  # a lone carriage return is not quoted, and would end the row
    return f"'{text}" if re.match(r"[\t\r]|\s*[-=+@]", cell) else text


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
    name, *figures = zip(
        *([markdown_text(c) for c in r] for r in [header, *grid.rows]), strict=True
    )
    columns = [[cell.ljust(max(map(len, name))) for cell in name]]
    columns += [[cell.rjust(max(map(len, column))) for cell in column] for column in figures]
    head, *body = zip(*columns, strict=True)
    rule = ("-" * len(head[0]), *("-" * (len(cell) - 1) + ":" for cell in head[1:]))
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(symbol, symbol) for symbol in one_line(text))


def _latex_table(grid: Grid, caption: str) -> str:
    spans, rules, start = [], [], 1
    for group, columns in groupby(grid.header, key=lambda column: column[0]):
        width = len(list(columns))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_latex_text(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + width - 1}}}"] if group else []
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
