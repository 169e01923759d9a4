"""A blind sheet of successes and their originals for people to label, and its way back."""

from collections.abc import Callable
from pathlib import Path

from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.records import text_ids
from textsiege.core.errors import UsageError, listed_names, plural
from textsiege.reports.run_data import Record, RunData, successes_of

UNCLEAR = ("?", "unclear")
NO_CLASS = -1


def export_sheet(store: RunFolder, path: Path, size: int) -> str:
    """Write about `size` texts to label, and give a message for the user.

    An example's successes go in together, so that the worst case can be adjusted too.
    """
    import pandas as pd

    from textsiege.reports.tables.csv_files import csv_text

    run = store.read()
    if not run.task.scores_classes:
        raise UsageError(
            "a sheet asks for one class a text, so only a classifier's successes can be audited."
        )
    rows: dict[str, tuple[str | None, ...]] = {}
    for successes in _successes_by_example(run):
        if len(rows) < size:
            rows |= {
                name: fields
                for success in successes
                for name, fields in text_ids(success, run.manifest).items()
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
    from textsiege.bench.data.label_forms import label_text

    run = store.read()
    labels: dict[str, int] = {}
    known = {
        name
        for successes in _successes_by_example(run)
        for success in successes
        for name in text_ids(success, run.manifest)
    }
    classes = run.manifest.data.classes
    answers = {name.lower(): index for index, name in enumerate(classes)} | dict.fromkeys(
        UNCLEAR, NO_CLASS
    )
    for number, row in read_table(path, DataConfig(text="id", label="label"), warn).rows:
        name, label = (
            next((row[heading] for heading in called(list(row), column)), None)
            for column in ("id", "label")
        )
        if is_blank(label):
            continue
        name = str(name).strip().lower()
        if name not in known:
            raise UsageError(
                f'{path}, row {number}: the id "{name[:30]}" is of no text of this run.'
            )
        answer = answers.get(label_text(label).lower())
        if answer is None:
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
    """The successes on each example, in the sample's order, which is random."""
    cells = [
        run.records[cell.key]
        for cell in run.manifest.cells
        if cell.attack in run.worst_case_attacks
    ]
    return [
        [
            success
            for records in cells
            if example in records
            for success in successes_of(records[example])
        ]
        for example in run.manifest.data.sample
    ]
