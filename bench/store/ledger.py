"""Which files of a report's folder textsiege wrote. Only those may be replaced or removed."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from textsiege.core.files import atomic_write

LEDGER = ".textsiege-files"
_PLOT = (
    r"(board_\d+_)?(aua_by_attack|clean_vs_worst_case|certified_accuracy|sweep_\d+"
    r"|accuracy_by_(budget|similarity|typo_rate|test_set))\.(png|svg)"
)
# A report of format version 1 or 2 may have no ledger. Its files have these names and contents.
_UNLISTED = {
    r"results\.csv": rb"\Adataset,defender,seed,attack,n,",
    r"adversarial\.csv": rb"\A\xef\xbb\xbfdefender,seed,attack,example,",
    r"differences\.csv": rb"\Ameasure,on,defender,against,",
    r"typos\.csv": rb"\Adefender,seed,attack,rate,",
    r"certified\.csv": rb"\Adefender,seed,radius,",
    r"test_sets\.csv": rb"\Adefender,seed,test_set,",
    r"results\.md": rb"\AData: .* Backbone: ",
    r"results\.tex": rb"\A% Needs \\usepackage\{booktabs",
    r"index\.html": rb"<code>textsiege run row\.toml</code>",
    _PLOT: rb"Matplotlib v",
}


def digest_of(file: Path) -> str:
    # Git may change the line ends of a report that is kept in it.
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def write_ledger(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    """List files by name and digest."""
    with atomic_write(folder / LEDGER) as partial:
        partial.write_text("".join(f"{digest}  {name}\n" for name, digest in files), "utf-8")


def own_files(folder: Path) -> dict[str, str]:
    """The digest of each file that is still as textsiege wrote it, by name."""
    files = [file for file in folder.iterdir() if file.is_file()]
    if not (folder / LEDGER).exists():
        if not _is_of_unlisted_report(folder / "results.csv"):
            return {}
        return {file.name: digest_of(file) for file in filter(_is_of_unlisted_report, files)}
    lines = (folder / LEDGER).read_text("utf-8", "replace").splitlines()
    names = {line.partition("  ")[2] for line in lines}
    digests = {file.name: digest_of(file) for file in files if file.name in names}
    return {name: digest for name, digest in digests.items() if f"{digest}  {name}" in lines}


def _is_of_unlisted_report(file: Path) -> bool:
    return file.is_file() and any(
        re.fullmatch(name, file.name) and re.search(content, file.read_bytes())
        for name, content in _UNLISTED.items()
    )
