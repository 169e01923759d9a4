"""Write the tables, plots and page of one run or of several."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from textsiege.reports.board_report import Report
from textsiege.reports.boards import make_boards
from textsiege.reports.data_files import adversarial_texts, csv_text, successes_jsonl, suspects
from textsiege.reports.formats import markdown
from textsiege.reports.latex import latex_files
from textsiege.reports.page.leaderboard import render_page
from textsiege.reports.plots.figures import write_plots
from textsiege.reports.run_data import RunData
from textsiege.reports.summary import summary_markdown
from textsiege.reports.verdict import Verdict

MAX_BOARDS_WITH_ALL_PLOTS = 3  # a plot takes half a second, and a board has six or more
WITH_BOM = "utf-8-sig"  # so that Excel reads look-alike letters as they are


def write_report(
    runs: Sequence[RunData], folder: Path, texts: bool = True, all_plots: bool = False
) -> list[Report]:
    """Write every file into `folder`, and return each board's report."""
    texts &= any(run.has_texts or run.has_examples for run in runs)
    boards = make_boards(runs if texts else [run.without_texts() for run in runs])
    reports = [Report(board) for board in boards]
    folder.mkdir(parents=True, exist_ok=True)

    def write_csv(name: str, tables: list[pd.DataFrame], encoding: str = "utf-8") -> None:
        if name == "adversarial" or not all(table.empty for table in tables):
            numbered = (table.assign(board=number) for number, table in enumerate(tables, 1))
            joined = pd.concat(numbered) if len(runs) > 1 else tables[0]
            (folder / f"{name}.csv").write_text(csv_text(joined), encoding)

    for name in reports[0].tables:
        write_csv(name, [report.tables[name] for report in reports])
    if texts:
        write_csv("adversarial", [adversarial_texts(report.run) for report in reports], WITH_BOM)
        write_csv("suspects", [suspects(report.run) for report in reports], WITH_BOM)
        if lines := successes_jsonl(report.run for report in reports):
            (folder / "successes.jsonl").write_text(lines, "utf-8", newline="\n")
    (folder / "results.md").write_text("\n".join(map(markdown, reports)), "utf-8")
    main_only = len(reports) > MAX_BOARDS_WITH_ALL_PLOTS and not all_plots
    plots, summaries = [], []
    for number, report in enumerate(reports, 1):
        prefix = f"board_{number}_" if len(reports) > 1 else ""
        for name, table in latex_files(report, prefix):
            (folder / name).write_text(table, "utf-8")
        plots.append(write_plots(report, folder, prefix, main_only))
        first = next((path.with_suffix(".png").name for path in plots[-1]), None)
        summaries.append(summary_markdown(Verdict(report), first))
    (folder / "summary.md").write_text("\n".join(summaries), "utf-8")
    csv_files = sorted(path.name for path in folder.glob("*.csv"))
    page = render_page(reports, plots, csv_files, texts)
    (folder / "index.html").write_text(page, "utf-8", newline="\n")
    return reports
