"""A report in full, as Markdown and in a terminal. Names that users chose stay plain text."""

import re
from collections.abc import Sequence
from itertools import chain

from rich.console import Console
from tabulate import tabulate

from textsiege.core.text import one_line
from textsiege.reports.board_report import Report
from textsiege.reports.grids import (
    ATTACK_COLUMNS,
    DisplayTable,
    flag_text,
    interval_grid,
    main_grid,
)
from textsiege.reports.results import ResultsTable

TERMINAL_HEADER = ["Attack", "Aua%", "95% interval", "Suc%", "#Query"]


def markdown(report: Report) -> str:
    blocks = [markdown_text(report.setting), _markdown_grid(main_grid(report.results))]
    for grid in (interval_grid(report.results), *report.side_tables_and_tests):
        blocks += [f"{markdown_text(grid.caption)}:", _markdown_grid(grid)]
    blocks.append("\n".join(f"- {markdown_text(note)}" for note in report.notes))
    return "\n\n".join(blocks) + "\n"


def markdown_text(text: str) -> str:
    # An underscore inside a word is not emphasis, and reads better bare.
    inline = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return re.sub(r"^(\d*)([-+#.)]+ )", r"\1\\\2", inline)  # a heading or a list


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column has names, and the others have figures."""
    head, *body = ([markdown_text(cell) for cell in row] for row in [header, *rows])
    alignment = ["left", *["right"] * (len(head) - 1)]
    return tabulate(body, head, "pipe", disable_numparse=True, colalign=alignment)


def _markdown_grid(grid: DisplayTable) -> str:
    """Markdown has no spanning cells, so a group's heading joins that of its first column."""
    header = list(grid.header)
    for index, group in enumerate(grid.groups):
        if group and group != grid.groups[index - 1]:
            header[index] = f"{group} {header[index]}"
    return markdown_table(header, grid.rows)


def print_report(report: Report) -> None:
    """Print tables that fit a terminal, or Markdown if the output is a pipe."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        print(markdown(report), end="")
        return
    sections = [_terminal_section(report.results, name) for name in report.run.defender_titles]
    header, *lines = tabulate(
        [TERMINAL_HEADER, *chain.from_iterable(rows for _, rows in sections)],
        tablefmt="plain",
        disable_numparse=True,
        colalign=["left", *["right"] * (len(TERMINAL_HEADER) - 1)],
    ).splitlines()
    console.print(f"\n{report.setting}\n\n  {header}")
    for heading, rows in sections:
        console.print(heading, style="bold")
        for _ in rows:
            console.print(f"  {lines.pop(0)}")
    console.print()
    for grid in report.side_tables_and_tests:
        console.print(f"{grid.caption}:", style="bold")
        for name, *cells in grid.rows:
            labelled = map(" ".join, zip(grid.header[1:], cells, strict=True))
            console.print(f"  {name}: {'; '.join(labelled)}")
        console.print()
    for note in report.notes:
        console.print(note, style="dim")


def _terminal_section(results: ResultsTable, defender: str) -> tuple[str, list[list[str]]]:
    """A heading with the defender's clean figures, and its rows of `TERMINAL_HEADER`."""
    run = results.run
    rows = []
    for attack, title in run.titles_with_worst_case().items():
        aua, suc, queries = (results.text(defender, name, attack) for name in ATTACK_COLUMNS)
        rows.append([title, aua, results.seeds(defender, attack).interval("aua"), suc, queries])
    if results.has("worst_class"):
        rows.append(["Worst class", results.text(defender, "worst_class_aua"), "", "", ""])
    heading = f"{run.defender_titles[defender]}: " + ", ".join(
        f"{metric.title} {results.text(defender, name)}"
        + (f" ({results.seeds(defender).interval(name)})" if metric.lower_is_better else "")
        for name, metric in run.task.metrics.of_kind("main").items()
    )
    flags = flag_text(results, defender)
    return heading + (f". Flags: {flags}" if flags else ""), rows
