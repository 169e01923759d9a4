"""Put a report in its folder, beside any files of the user's."""

import os
import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from textsiege.bench.store.ledger import LEDGER, digest_of, own_files, write_ledger
from textsiege.core.errors import UsageError, listed_names
from textsiege.core.files import emptied
from textsiege.reports.report import write_report
from textsiege.reports.run_data import RunData

SCRATCH = ".textsiege-partial"


def publish(
    runs: Sequence[RunData], folder: Path, warn: Callable[[str], None], texts: bool = True
) -> list[tuple[RunData, pd.DataFrame]]:
    try:
        with emptied(folder / SCRATCH) as scratch:
            boards = write_report(runs, scratch, texts)
            _move_in(scratch, folder, warn)
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}. Mend that, or choose another --out."
        ) from error
    return boards


def _move_in(scratch: Path, folder: Path, warn: Callable[[str], None]) -> None:
    new = {file.name: digest_of(file) for file in sorted(scratch.iterdir())}
    own = own_files(folder)
    taken = [name for name in new if name not in own and os.path.lexists(folder / name)]
    if taken:
        raise UsageError(
            f"the report would overwrite {listed_names(taken)} in {folder}, which textsiege did "
            "not write, or which was edited since. Move that away, or write the report elsewhere: "
            "textsiege report RUN --out FOLDER."
        )
    doubtful = [name for name, digest in own.items() if new.get(name) != digest]
    if doubtful and not (folder / LEDGER).exists():
        warn(
            f"the report in {folder} has no list of its files, so some may be yours or edited. "
            f"Those that are replaced are kept in {_backed_up(folder, doubtful)}."
        )
    write_ledger(folder, [*own.items(), *new.items()])  # both, since a kill may leave either
    for name in new:
        (scratch / name).replace(folder / name)
    for name in own.keys() - new.keys():  # or it would be published with this report
        (folder / name).unlink()
    write_ledger(folder, new.items())


def _backed_up(folder: Path, names: list[str]) -> Path:
    """The copies go beside the folder, or a report without texts would be published with some."""
    folder = folder.resolve()
    places = (folder.with_name(f"{folder.name}-earlier-{number}") for number in count(1))
    backup = next(place for place in places if not os.path.lexists(place))
    backup.mkdir()
    for name in names:
        shutil.copy2(folder / name, backup)
    return backup
