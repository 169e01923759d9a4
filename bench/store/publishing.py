"""Put a report in its folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from textsiege.bench.errors import UsageError
from textsiege.core.files import atomic_write_into
from textsiege.reports.report import FILES, write_report
from textsiege.reports.run_data import RunData


def publish(
    runs: Sequence[RunData], folder: Path, texts: bool = True
) -> list[tuple[RunData, pd.DataFrame]]:
    try:
        with atomic_write_into(folder) as partial:
            boards = write_report(runs, partial, texts)
            for pattern in FILES:  # one left from an earlier report would be published with this
                for earlier in folder.glob(pattern):
                    earlier.unlink()
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}. Mend that, or choose another --out."
        ) from error
    return boards
