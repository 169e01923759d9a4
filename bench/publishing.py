"""Put a report in its folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from textsiege.reports.report import ADVERSARIAL_TEXTS, write_report
from textsiege.reports.run_data import RunData

from .errors import UsageError
from .whole_files import whole_files_in

# Not every report has these, and one left from an earlier report would be published with it.
OCCASIONAL = (
    ADVERSARIAL_TEXTS,
    "differences.csv",
    "test_sets.csv",
    "accuracy_by_test_set.*",
    "typos.csv",
    "certified.csv",
    "certified_accuracy.*",
    "accuracy_by_typo_rate.*",
    "sweep_[0-9]*.png",
    "sweep_[0-9]*.svg",
    "board_[0-9]*_*.png",
    "board_[0-9]*_*.svg",
)


def publish(
    runs: Sequence[RunData], folder: Path, texts: bool = True
) -> list[tuple[RunData, pd.DataFrame]]:
    try:
        with whole_files_in(folder) as partial:
            boards = write_report(runs, partial, texts)
            for pattern in OCCASIONAL:
                for earlier in folder.glob(pattern):
                    earlier.unlink()
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}. Mend that, or choose another --out."
        ) from error
    return boards
