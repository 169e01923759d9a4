"""The verdict as the end of a run in the terminal, and as summary.md."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate, chain

from rich.cells import cell_len, set_cell_size

from textsiege.core.errors import plural
from textsiege.reports.formats import markdown_table, markdown_text
from textsiege.reports.grids import DisplayTable
from textsiege.reports.results import Measure
from textsiege.reports.run_data import WORST_CASE
from textsiege.reports.verdict import Verdict

CLEAN = "The share of the test split that is right, with no attack."
MORE_WARNINGS = "Warning: there are more, which --full prints."
UNATTACKED = "Sample, no attack"
WIDTH, HEIGHT = 100, 30
MAX_NAME, MAX_HEADING = 30, 13
MAX_WARNING_LINES, EXAMPLES = 5, 3


def main_table(verdict: Verdict) -> DisplayTable:
    """Few defenders get a column each, with intervals. More get a row each."""
    run, results = verdict.run, verdict.report.results
    metrics, names = run.task.metrics, run.defender_titles
    attacks = run.distinct_attack_titles()
    clean = {name: each.title for name, each in metrics.of_kind("main").items()}

    def figure(name: str, column: str, attack: str = WORST_CASE, interval: bool = False) -> str:
        seeds = results.seeds(name, attack)
        if not seeds.has(column):
            return "-"
        return f"{seeds.mean(column):.1f}" + (f" ({seeds.interval(column)})" if interval else "")

    size = plural(len(run.manifest.data.sample), "example")
    caption = f"{metrics.measure} (%){metrics.condition} on {size}"
    if len(attacks) > len(run.worst_case_attacks) + 1:
        caption += " (random typos are not in the worst case)"
    split = "validation" if run.is_tuning else "test"
    if len(names) > 2:
        rows = [
            [
                names[name],
                *(figure(name, column) for column in (*clean, "sample_clean")),
                *(figure(name, "aua", attack) for attack in attacks),
            ]
            for name in verdict.report.rankings[verdict.measure].ranks
        ]
        header = ["Defender", *clean.values(), UNATTACKED, *attacks.values()]
        return DisplayTable(header, rows, f"{caption}, under each attack")
    rows = [
        [f"{title}, {split} split", *(figure(name, column, interval=True) for name in names)]
        for column, title in clean.items()
    ]
    rows.append(
        [f"{metrics.measure} on the sample, no attack", *(figure(n, "sample_clean") for n in names)]
    )
    if metrics.condition:  # which a calibrated threshold meets
        rows.append(["Threshold", *(results.text(name, "threshold") for name in names)])
    rows += [
        [Measure(attack).title(run), *(figure(name, "aua", attack, True) for name in names)]
        for attack in attacks
    ]
    return DisplayTable(["", *names.values()], rows, f"{caption}, with 95% intervals")


def terminal_lines(verdict: Verdict, closing: Sequence[str]) -> list[str]:
    """At most `HEIGHT` lines. The examples give way first, and then the table's last rows."""
    run = verdict.run
    head = _wrapped([run.title, " ".join(verdict.sentences)])[:9]
    blocks = [_wrapped([f"Warning: {each}"]) for each in verdict.warnings]
    warnings = list(chain(*blocks))
    if len(warnings) > MAX_WARNING_LINES:
        ends = (end for end in accumulate(map(len, blocks)) if end < MAX_WARNING_LINES)
        warnings[max(ends, default=MAX_WARNING_LINES - 1) :] = [MORE_WARNINGS]
    foot = ["", *warnings, *closing]
    table = ["", *_terminal_table(main_table(verdict), HEIGHT - len(head) - len(foot) - 5)]
    room = HEIGHT - len(head) - len(table) - len(foot) - 1
    examples = [
        line
        for what, text in verdict.examples(max(0, min(EXAMPLES, room // 2)))
        for line in (f"{what}:", f"  {text}")
    ]
    lines = [*head, *table, *([""] if examples else []), *examples, *foot]
    # A command is never cut, since it must work when it is copied.
    return [line if line in closing else _fitted(line, WIDTH) for line in lines]


def _terminal_table(table: DisplayTable, height: int) -> list[str]:
    is_wide = bool(table.header[0])
    rows = table.rows
    if len(rows) > (most := max(2, height - 1)):
        rows = rows[:most] if is_wide else [*rows[: most - 1], rows[-1]]
    widest = MAX_HEADING if is_wide else 22
    columns = [
        [*_in_two_lines(title, widest), *(row[n] for row in rows)]
        for n, title in enumerate(table.header)
    ]
    columns[0] = [_fitted(name, MAX_NAME if is_wide else 52) for name in columns[0]]
    # The weakest attack gives way first. The last column is the worst case.
    attacks = columns[table.header.index(UNATTACKED) + 1 : -1] if is_wide else []
    for weakest in sorted(attacks, key=_total, reverse=True):
        if sum(max(map(cell_len, column)) + 2 for column in columns) - 2 > WIDTH:
            columns.remove(weakest)
    names, *figures = (
        [(cell, " " * (max(map(cell_len, c)) - cell_len(cell))) for cell in c] for c in columns
    )
    lines = (
        "  ".join([name + fill, *(gap + cell for cell, gap in cells)]).rstrip()
        for (name, fill), *cells in zip(names, *figures, strict=True)
    )
    is_cut = len(rows) < len(table.rows) or len(columns) < len(table.header)
    return [f"{table.caption}{' (in part)' * is_cut}:", *filter(None, lines)]


def _in_two_lines(title: str, widest: int) -> list[str]:
    """A short title has the second line alone."""
    width = (
        max(len(title) // 2 + 1, *map(len, title.split() or [""]))
        if widest == MAX_HEADING
        else widest
    )
    first, *rest = textwrap.wrap(title, width, break_on_hyphens=False) or [""]
    return [_fitted(line, widest) for line in ((first, " ".join(rest)) if rest else ("", first))]


def _total(column: Sequence[str]) -> float:
    return sum(float(figure) for figure in column[2:] if figure != "-")


def _wrapped(paragraphs: Sequence[str]) -> list[str]:
    return [
        line for each in paragraphs for line in textwrap.wrap(each, WIDTH, break_on_hyphens=False)
    ]


def _fitted(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."


def summary_markdown(verdict: Verdict, plot: str | None) -> str:
    run, table = verdict.run, main_table(verdict)
    terms = {each.title: each.meaning for each in run.task.metrics.of_kind("main").values()}
    blocks = [
        f"# {markdown_text(run.title)}",
        markdown_text(" ".join(verdict.sentences)),
        f"{markdown_text(table.caption)}:",
        markdown_table(table.header, table.rows),
        *([f"![{run.task.metrics.measure} under each attack]({plot})"] if plot else []),
    ]
    lists = {
        "What gets through": [f"{what}: {text}" for what, text in verdict.examples(EXAMPLES)],
        "Bear in mind": verdict.warnings,
        "How to read it": [
            "An attack edits each text of a sample until the model gets it wrong. Its figure "
            "is the share that stays right, so higher is better. A stronger attack could lower it.",
            "The worst case counts a text only if it survives every attack.",
            *(f"{title}: {meaning or CLEAN}" for title, meaning in terms.items()),
            verdict.report.setting,
        ],
    }
    for heading, items in lists.items():
        if items:
            blocks += f"## {heading}", "\n".join(f"- {markdown_text(item)}" for item in items)
    return "\n\n".join(blocks) + "\n"
