"""Each table as a LaTeX file of its own, ready for a paper. Names that users chose stay text."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from textsiege.core.text import one_line
from textsiege.reports.board_report import Report
from textsiege.reports.grids import DisplayTable, interval_grid, main_columns, results_grid
from textsiege.reports.notes import resources_text, threat_text
from textsiege.reports.results import Measure

_ESCAPES = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "³": "$^3$",
    "[": "{[}", "]": "{]}", "*": "{*}", **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
}  # fmt: skip
Styles = Mapping[tuple[int, int], str]  # a cell's LaTeX, with CELL for its text, by row and column


def latex_files(report: Report, prefix: str) -> Iterator[tuple[str, str]]:
    run, results = report.run, report.results
    data, columns = run.manifest.data, main_columns(results)
    setting = (
        f"{data.name}, {run.manifest.backbone}, {len(data.sample):,} of {data.test_size:,} "
        f"examples, preset {threat_text(run)}, resources {resources_text(run)}"
    )
    titles = run.defender_titles
    styles = {}
    for number, column in enumerate(columns, 1):
        if column.name == "aua":
            ranking = report.rankings[Measure(column.attack)]
            marked = {
                each.defender for each in ranking.contrasts if each.is_planned and each.significant
            }
            for row, name in enumerate(titles):
                is_best = ranking.ranks[name] == 1 and len(titles) > 1
                styles[row, number] = (r"\textbf{CELL}" if is_best else "CELL") + r"$^\dagger$" * (
                    name in marked
                )
    styles |= {
        (row, 0): r"CELL$^\circ$" for row, name in enumerate(titles) if name not in results.trusted
    }
    key = (
        r"The best Aua\% is in bold, and $\dagger$ marks a significant difference from the "
        r"baseline (paired test with Holm's correction, $p \le 0.05$)"
    )
    if len(results.trusted) < len(titles):
        key += r"; $\circ$ marks a row whose figures do not measure robustness"
    about = (
        f"{run.task.metrics.measure} under attack (Aua%){run.task.metrics.condition}: {setting}."
    )
    grids = {"intervals": interval_grid(results)}
    grids |= {f"table_{number}": grid for number, grid in enumerate(report.side_tables, 1)}
    slug = re.sub("[^a-z0-9]+", "-", f"{prefix}{data.name}".lower()).strip("-")
    main = results_grid(results, columns)
    yield f"{prefix}results.tex", _table(main, f"{_text(about)} {key}.", f"{slug}-results", styles)
    for name, grid in grids.items():
        first_sentence, *_ = re.split(r"(?<! et al)\. ", grid.caption)
        caption = _text(f"{first_sentence}. {setting}.")
        yield f"{prefix}{name}.tex", _table(grid, caption, f"{slug}-{name.replace('_', '-')}", {})


def _text(text: str) -> str:
    return "".join(_ESCAPES.get(symbol, symbol) for symbol in one_line(text))


def _table(grid: DisplayTable, caption: str, label: str, styles: Styles) -> str:
    spans, rules, start = [], [], 1
    for group, columns in groupby(grid.groups):
        width = len(list(columns))
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{_text(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    rows = [
        [
            styles.get((row, column), "CELL").replace("CELL", _text(cell))
            for column, cell in enumerate(cells)
        ]
        for row, cells in enumerate(grid.rows)
    ]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
        r"\toprule",
        *([" & ".join(spans) + r" \\", " ".join(rules)] if rules else []),
        " & ".join(map(_text, grid.header)) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{label}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
