"""Write the tables, plots and page of one run or of several."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from textsiege.reports.boards import make_boards
from textsiege.reports.page.leaderboard import page
from textsiege.reports.plots.figures import write_plots
from textsiege.reports.run_data import RunData
from textsiege.reports.sections.by_class import results_by_class
from textsiege.reports.sections.certified import certified_accuracies
from textsiege.reports.sections.further_sets import set_accuracies
from textsiege.reports.sections.training_curves import training_curves
from textsiege.reports.sections.typos import typo_accuracies
from textsiege.reports.sections.weak_spots import weak_spots
from textsiege.reports.stats.contrasts import contrasts, contrasts_by_edits
from textsiege.reports.stats.metrics import results_table
from textsiege.reports.tables.csv_files import adversarial_texts, csv_text, suspects
from textsiege.reports.tables.latex import latex
from textsiege.reports.tables.markdown import markdown
from textsiege.reports.tables.successes import successes_jsonl


def write_report(
    runs: Sequence[RunData], folder: Path, texts: bool = True
) -> list[tuple[RunData, pd.DataFrame]]:
    """Write the report into `folder`, and give each board as one run with its results."""
    texts &= any(run.has_texts for run in runs)
    boards = make_boards(runs if texts else [run.without_texts() for run in runs])
    folder.mkdir(parents=True, exist_ok=True)
    results = [results_table(board.merged) for board in boards]

    def of_all_boards(frames: list[pd.DataFrame]) -> str:
        numbered = (frame.assign(board=number) for number, frame in enumerate(frames, 1))
        return csv_text(pd.concat(numbered) if len(runs) > 1 else frames[0])

    (folder / "results.csv").write_text(of_all_boards(results), "utf-8")
    merged_runs = [board.merged for board in boards]
    runs_with_results = list(zip(merged_runs, results, strict=True))
    occasional = {
        "results_by_class.csv": [results_by_class(run) for run in merged_runs],
        "differences.csv": [contrasts(run, table) for run, table in runs_with_results],
        "differences_by_edits.csv": [contrasts_by_edits(*board) for board in runs_with_results],
        "typos.csv": [typo_accuracies(run) for run in merged_runs],
        "certified.csv": [certified_accuracies(run) for run in merged_runs],
        "test_sets.csv": [set_accuracies(run) for run in merged_runs],
        "weak_spots.csv": [weak_spots(run) for run in merged_runs],
        "training.csv": [training_curves(run) for run in merged_runs],
    }
    for name, frames in occasional.items():
        if not all(frame.empty for frame in frames):
            (folder / name).write_text(of_all_boards(frames), "utf-8")
    if texts:
        successes = of_all_boards([adversarial_texts(run) for run in merged_runs])
        # The byte-order mark makes Excel read look-alike letters as they are.
        (folder / "adversarial.csv").write_text(successes, "utf-8-sig")
        frames = list(map(suspects, merged_runs))
        if not all(frame.empty for frame in frames):
            (folder / "suspects.csv").write_text(of_all_boards(frames), "utf-8-sig")
        if rows := successes_jsonl(merged_runs):
            (folder / "successes.jsonl").write_text(rows, "utf-8", newline="\n")
    for name, render in (("results.md", markdown), ("results.tex", latex)):
        rendered = (render(run, table) for run, table in runs_with_results)
        (folder / name).write_text("\n".join(rendered), "utf-8")
    plots = [
        write_plots(run, table, folder, f"board_{number}_" if len(boards) > 1 else "")
        for number, (run, table) in enumerate(runs_with_results, 1)
    ]
    tables = sorted(path.name for path in folder.glob("*.csv"))
    html = page(list(zip(boards, results, plots, strict=True)), tables, texts)
    (folder / "index.html").write_text(html, "utf-8", newline="\n")
    return runs_with_results
