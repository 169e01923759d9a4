"""A blind sheet of successes and their originals for people to label, and its way back."""

from collections.abc import Callable
from pathlib import Path

from textsiege.bench.errors import UsageError, listed_names, plural
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.records import text_ids
from textsiege.reports.run_data import Record, RunData, successes_of

UNCLEAR = ("?", "unclear")
NO_CLASS = -1


def export_sheet(store: RunFolder, path: Path, size: int) -> str:
    """An example's successes go in together, so that the worst case can be adjusted too."""
    import pandas as pd

    from textsiege.reports.tables.csv_files import csv_text

    run, rows = store.read(), dict[str, tuple[str | None, ...]]()
    for records in _successes_by_example(run):
        if len(rows) < size:
            rows |= {
                name: fields
                for each in records
                for name, fields in text_ids(each, run.manifest).items()
            }
    if not rows:
        raise UsageError(f"{store.path} has no success to label.")
    choices = " / ".join([*run.manifest.data.classes, UNCLEAR[0]])
    # The ids are hashes, so their order is a shuffle that hides which texts belong together.
    table = [(name, *fields, None, choices) for name, fields in sorted(rows.items())]
    sheet = pd.DataFrame(table, columns=["id", "text", "text_pair", "label", "choices"])
    if sheet["text_pair"].isna().all():
        del sheet["text_pair"]
    try:
        with path.open("x", encoding="utf-8-sig", newline="") as file:  # it may hold labels already
            file.write(csv_text(sheet))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another file.") from error
    return f"{path} has {plural(len(rows), 'text')}. Fill in its label column with {choices}."


def import_sheet(store: RunFolder, path: Path, warn: Callable[[str], None]) -> str:
    from textsiege.bench.config.schema import DataConfig
    from textsiege.bench.data.column_names import called, is_blank
    from textsiege.bench.data.files import read_table
    from textsiege.bench.data.rows import label_text

    run, labels = store.read(), dict[str, int]()
    known = {
        name
        for own in _successes_by_example(run)
        for r in own
        for name in text_ids(r, run.manifest)
    }
    classes = run.manifest.data.classes
    answers = {name.lower(): index for index, name in enumerate(classes)} | dict.fromkeys(
        UNCLEAR, NO_CLASS
    )
    for number, row in read_table(path, DataConfig(text="id", label="label"), warn).rows:
        name, label = (
            next((row[each] for each in called(list(row), column)), None)
            for column in ("id", "label")
        )
        if is_blank(label):
            continue
        if (name := str(name).strip().lower()) not in known:
            raise UsageError(
                f'{path}, row {number}: the id "{name[:30]}" is of no text of this run.'
            )
        if (answer := answers.get(label_text(label).lower())) is None:
            raise UsageError(
                f'{path}, row {number} has the label "{str(label)[:30]}". Choose from: '
                f"{listed_names(list(answers))}."
            )
        if labels.setdefault(name, answer) != answer:
            raise UsageError(f"{path}, row {number} gives its text a second label. Keep one.")
    if not labels:
        raise UsageError(f"{path} has no labels. Fill in its label column.")
    store.add_labels(
        {
            name: classes[index] if index != NO_CLASS else UNCLEAR[0]
            for name, index in labels.items()
        }
    )
    return f"Imported {plural(len(labels), 'label')}."


def _successes_by_example(run: RunData) -> list[list[Record]]:
    """In the sample's order, which is random."""
    cells = [
        run.records[cell.key]
        for cell in run.manifest.cells
        if cell.attack in run.worst_case_attacks
    ]
    return [
        [each for own in cells if example in own for each in successes_of(own[example])]
        for example in run.manifest.data.sample
    ]
