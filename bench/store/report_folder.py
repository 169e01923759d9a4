"""Put a report in its folder, without replacing or removing any file of the user's."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

from textsiege.bench.migrate import unlisted_report_files
from textsiege.bench.store.folder import cannot_write
from textsiege.core.errors import UsageError, listed_names
from textsiege.core.files import atomic_write, emptied
from textsiege.reports.board_report import Report
from textsiege.reports.report import write_report
from textsiege.reports.run_data import RunData

FILE_LIST = ".textsiege-files"  # the digest and name of each file that textsiege wrote
SCRATCH = ".textsiege-partial"


def publish(
    runs: Sequence[RunData],
    folder: Path,
    warn: Callable[[str], None],
    texts: bool = True,
    all_plots: bool = False,
) -> list[Report]:
    try:
        with emptied(folder / SCRATCH) as scratch:
            reports = write_report(runs, scratch, texts, all_plots)
            _move_in(scratch, folder, warn)
    except OSError as error:
        raise cannot_write(folder, error) from error
    return reports


def _move_in(scratch: Path, folder: Path, warn: Callable[[str], None]) -> None:
    new = _digests(sorted(scratch.iterdir()))
    has_list = (folder / FILE_LIST).exists()
    own = _unedited_files(folder) if has_list else _digests(unlisted_report_files(folder))
    if taken := [name for name in new if name not in own and os.path.lexists(folder / name)]:
        raise UsageError(
            f"the report would overwrite {listed_names(taken)} in {folder}, which textsiege did "
            "not write, or which was edited since. Move that away, or write the report elsewhere: "
            "textsiege report RUN --out FOLDER.",
            code="would-overwrite",
        )
    if not has_list and (replaced := [name for name in own if new.get(name) != own[name]]):
        warn(
            f"the report in {folder} has no list of its files, so some may be yours or edited. "
            f"Those that are replaced are kept in {_back_up(folder, replaced)}."
        )
    _write_list(folder, [*own.items(), *new.items()])  # both, since a kill may leave either
    for name in new:
        (scratch / name).replace(folder / name)
    for name in own.keys() - new.keys():  # or it would be published with this report
        (folder / name).unlink()
    _write_list(folder, new.items())


def _digests(files: Iterable[Path]) -> dict[str, str]:
    # Git may change the line ends of a committed report.
    return {
        file.name: hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        for file in files
    }


def _unedited_files(folder: Path) -> dict[str, str]:
    """The digest of each listed file that is still as textsiege wrote it, by name."""
    lines = (folder / FILE_LIST).read_text("utf-8", "replace").splitlines()
    names = {line.partition("  ")[2] for line in lines}
    digests = _digests(file for file in folder.iterdir() if file.name in names and file.is_file())
    return {name: digest for name, digest in digests.items() if f"{digest}  {name}" in lines}


def _write_list(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    with atomic_write(folder / FILE_LIST) as partial:
        partial.write_text("".join(f"{digest}  {name}\n" for name, digest in files), "utf-8")


def _back_up(folder: Path, names: list[str]) -> Path:
    """Copy files to beside the folder. Inside it, their texts could be published by mistake."""
    folder = folder.resolve()
    paths = (folder.with_name(f"{folder.name}-earlier-{number}") for number in count(1))
    backup = next(path for path in paths if not os.path.lexists(path))
    backup.mkdir()
    for name in names:
        shutil.copy2(folder / name, backup)
    return backup
