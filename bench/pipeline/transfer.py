"""The adversarial texts that a transfer takes from its source's records."""

from functools import cache

from textsiege.attackers.base import Edit, TransferText
from textsiege.bench.jobs.attack import Missing, TransferTexts
from textsiege.bench.store.folder import RunFolder
from textsiege.reports.run_data import Record, successes_of


def with_transfer_texts(missing: Missing, store: RunFolder) -> tuple[Missing, TransferTexts]:
    """An example waits until every attack on the source has a record for it."""
    ready, transfer_texts, records_of = Missing(), TransferTexts(), cache(store.read_records)
    for cell, examples in missing.items():
        sources = {stage: records_of(key) for stage, key in cell.sources}
        for example in examples:
            if all(example.id in records for records in sources.values()):
                ready.setdefault(cell, []).append(example)
                transfer_texts[cell.key, example.id] = _transfer_texts(
                    {s: r[example.id] for s, r in sources.items()}
                )
    return ready, transfer_texts


def _transfer_texts(records: dict[str, Record]) -> tuple[TransferText, ...] | None:
    if any(record["outcome"] == "error" for record in records.values()):
        return None
    found: dict[str, TransferText] = {}
    for attack, record in records.items():
        for each in successes_of(record):
            stage = f"{attack}/{each['stage']}" if record.get("stages") else attack
            edits = tuple(Edit(*edit) for edit in each["edits"])
            given = TransferText(each["adversarial"], edits, stage, record.get("window"))
            found.setdefault(given.text, given)
    return tuple(found.values())
