"""`textsiege audit`: a blind sheet of successes and their originals, for people to label."""

from collections.abc import Callable, Iterator
from pathlib import Path

from textsiege.bench.store.folder import RunFolder
from textsiege.bench.store.records import audited_texts
from textsiege.core.errors import UsageError, listed_names, plural
from textsiege.reports.run_data import RunData

UNCLEAR = "?"

Texts = dict[str, tuple[str | None, ...]]  # a text and its pair, by id


def export_sheet(store: RunFolder, path: Path, size: int) -> str:
    """Write about `size` texts to label, and return a message for the user."""
    import pandas as pd

    from textsiege.reports.data_files import csv_text

    run = store.read()
    if not run.task.answers.scores_classes:
        raise UsageError(
            "a sheet asks for one class a text, so only a classifier's successes can be audited.",
            code="audit-needs-classes",
        )
    rows = Texts()
    # An example's successes go in together, so that the worst case can be adjusted too.
    for texts in _texts_by_example(run):
        if len(rows) < size:
            rows |= texts
    if not rows:
        raise UsageError(f"{store.path} has no success to label.", code="no-successes")
    choices = " / ".join([*run.manifest.data.classes, UNCLEAR])
    # The ids are hashes, so their order hides which texts belong together.
    table = [(name, *texts, None, choices) for name, texts in sorted(rows.items())]
    sheet = pd.DataFrame(table, columns=["id", "text", "text_pair", "label", "choices"])
    if sheet["text_pair"].isna().all():
        del sheet["text_pair"]
    try:
        with path.open("x", encoding="utf-8-sig", newline="") as file:  # it may hold labels already
            file.write(csv_text(sheet))
    except OSError as error:
        message = f"cannot write {path}: {error.strerror}. Choose another file."
        raise UsageError(message, code="cannot-write") from error
    return f"{path} has {plural(len(rows), 'text')}. Fill in its label column with {choices}."


def import_sheet(store: RunFolder, path: Path, warn: Callable[[str], None]) -> str:
    """Store the sheet's labels, and return a message for the user."""
    run = store.read()
    known = {name for texts in _texts_by_example(run) for name in texts}
    classes = {name.lower(): name for name in run.manifest.data.classes}
    classes |= {UNCLEAR: UNCLEAR, "unclear": UNCLEAR}
    labels: dict[str, str] = {}
    for number, name, label in _labelled_rows(path, warn):
        row = f"{path}, row {number}"
        if name not in known:
            message = f'{row}: the id "{name[:30]}" is of no text of this run.'
            raise UsageError(message, code="unknown-text")
        if (answer := classes.get(label.lower())) is None:
            raise UsageError(
                f'{row} has the label "{label[:30]}". Choose from: {listed_names(list(classes))}.',
                code="unknown-label",
            )
        if labels.setdefault(name, answer) != answer:
            raise UsageError(f"{row} gives its text a second label. Keep one.", code="two-labels")
    if not labels:
        raise UsageError(f"{path} has no labels. Fill in its label column.", code="no-labels")
    store.add_labels(labels)
    return f"Imported {plural(len(labels), 'label')}."


def _labelled_rows(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[int | str, str, str]]:
    """The number, id and label of each row that has a label."""
    from textsiege.tasks.data.config import DataConfig
    from textsiege.tasks.data.formats import read_table
    from textsiege.tasks.data.labels import label_text
    from textsiege.tasks.data.table import find_columns, is_blank

    for number, row in read_table(path, DataConfig(text="id", label="label"), warn).rows:
        name, label = (
            next((row[heading] for heading in find_columns(list(row), column)), None)
            for column in ("id", "label")
        )
        if not is_blank(label):
            yield number, str(name).strip().lower(), label_text(label)


def _texts_by_example(run: RunData) -> Iterator[Texts]:
    """Each example's original and successes, in the sample's order, which is random."""
    data = run.manifest.data
    cells = [cell.key for cell in run.manifest.cells if cell.attack in run.worst_case_attacks]
    for example in data.sample:
        texts = Texts()
        for record in filter(None, (run.records[cell].get(example) for cell in cells)):
            for success in record.successes:
                texts |= audited_texts(success, data.attack_index)
        yield texts
