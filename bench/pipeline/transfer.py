"""The adversarial texts that a transfer takes from its source's records."""

from functools import cache

from textsiege.attackers.base import Edit, TransferText
from textsiege.bench.jobs.attack import Missing, TransferTexts
from textsiege.bench.store.folder import RunFolder
from textsiege.reports.run_data import Record, successes_of


def with_transfer_texts(missing: Missing, store: RunFolder) -> tuple[Missing, TransferTexts]:
    """The transfers that can run, and their texts. Each needs a record from all its sources."""
    ready = Missing()
    transfer_texts = TransferTexts()
    records_of = cache(store.read_records)
    for cell, examples in missing.items():
        sources = {stage: records_of(key) for stage, key in cell.sources}
        for example in examples:
            if all(example.id in records for records in sources.values()):
                ready.setdefault(cell, []).append(example)
                transfer_texts[cell.key, example.id] = _transfer_texts(
                    {stage: records[example.id] for stage, records in sources.items()}
                )
    return ready, transfer_texts


def _transfer_texts(records: dict[str, Record]) -> tuple[TransferText, ...] | None:
    if any(record["outcome"] == "error" for record in records.values()):
        return None
    by_text: dict[str, TransferText] = {}
    for attack, record in records.items():
        for success in successes_of(record):
            stage = f"{attack}/{success['stage']}" if record.get("stages") else attack
            edits = tuple(Edit(*edit) for edit in success["edits"])
            transfer_text = TransferText(success["adversarial"], edits, stage, record.get("window"))
            by_text.setdefault(transfer_text.text, transfer_text)
    return tuple(by_text.values())
