"""Write the tables, plots and page of one run or of several."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from textsiege.reports.page.leaderboard import page
from textsiege.reports.plots.figures import write_plots
from textsiege.reports.sections.certified import certified_accuracies
from textsiege.reports.sections.further_sets import set_accuracies
from textsiege.reports.sections.typos import typo_accuracies
from textsiege.reports.stats.contrasts import contrasts
from textsiege.reports.stats.metrics import results_table
from textsiege.reports.tables.csv_files import adversarial_texts, csv_text
from textsiege.reports.tables.latex import latex
from textsiege.reports.tables.markdown import markdown

from .boards import make_boards
from .run_data import RunData

ADVERSARIAL_TEXTS = "adversarial.csv"
PLOTS = (
    "aua_by_attack", "clean_vs_worst_case", "accuracy_by_budget", "accuracy_by_similarity",
    "accuracy_by_typo_rate", "accuracy_by_test_set", "certified_accuracy", "sweep_[0-9]*",
    "board_[0-9]*_*",
)  # fmt: skip
# Patterns of those that not every report has.
FILES = (
    ADVERSARIAL_TEXTS, "differences.csv", "typos.csv", "certified.csv", "test_sets.csv",
    *(f"{name}.{kind}" for name in PLOTS for kind in ("png", "svg")),
)  # fmt: skip


def write_report(
    runs: Sequence[RunData], folder: Path, texts: bool = True
) -> list[tuple[RunData, pd.DataFrame]]:
    """Gives each board, as one run with its results."""
    boards = make_boards(runs if texts else [run.without_texts() for run in runs])
    folder.mkdir(parents=True, exist_ok=True)
    results = [results_table(board.merged) for board in boards]

    def of_all_boards(frames: list[pd.DataFrame]) -> str:
        numbered = (frame.assign(board=number) for number, frame in enumerate(frames, 1))
        return csv_text(pd.concat(numbered) if len(runs) > 1 else frames[0])

    (folder / "results.csv").write_text(of_all_boards(results), "utf-8")
    tabled = [(board.merged, own) for board, own in zip(boards, results, strict=True)]
    occasional = {
        "differences.csv": [contrasts(*each) for each in tabled],
        "typos.csv": [typo_accuracies(run) for run, _ in tabled],
        "certified.csv": [certified_accuracies(run) for run, _ in tabled],
        "test_sets.csv": [set_accuracies(run) for run, _ in tabled],
    }
    for name, frames in occasional.items():
        if not all(each.empty for each in frames):
            (folder / name).write_text(of_all_boards(frames), "utf-8")
    if texts:
        successes = of_all_boards([adversarial_texts(board.merged) for board in boards])
        # The byte-order mark makes Excel read look-alike letters as they are.
        (folder / ADVERSARIAL_TEXTS).write_text(successes, "utf-8-sig")
    for name, table in (("results.md", markdown), ("results.tex", latex)):
        (folder / name).write_text("\n".join(table(*each) for each in tabled), "utf-8")
    plots = [
        write_plots(board.merged, own, folder, f"board_{number}_" * (len(boards) > 1))
        for number, (board, own) in enumerate(zip(boards, results, strict=True), 1)
    ]
    html = page(list(zip(boards, results, plots, strict=True)), texts)
    (folder / "index.html").write_text(html, "utf-8", newline="\n")
    return tabled
