"""The adversarial texts that a transfer takes from its source's records."""

from functools import cache

from textsiege.attackers.base import Edit, Offer
from textsiege.bench.jobs.attack import Missing, Offers
from textsiege.bench.store.folder import RunFolder
from textsiege.reports.run_data import Record, successes_of


def with_offers(missing: Missing, store: RunFolder) -> tuple[Missing, Offers]:
    """An example waits until every attack on the source has a record for it."""
    ready, offers, records_of = Missing(), Offers(), cache(store.read_records)
    for cell, examples in missing.items():
        sources = {stage: records_of(key) for stage, key in cell.sources}
        for example in examples:
            if all(example.id in records for records in sources.values()):
                ready.setdefault(cell, []).append(example)
                offers[cell.key, example.id] = _offers(
                    {s: r[example.id] for s, r in sources.items()}
                )
    return ready, offers


def _offers(records: dict[str, Record]) -> tuple[Offer, ...] | None:
    if any(record["outcome"] == "error" for record in records.values()):
        return None
    found: dict[str, Offer] = {}
    for attack, record in records.items():
        for each in successes_of(record):
            stage = f"{attack}/{each['stage']}" if record.get("stages") else attack
            edits = tuple(Edit(*edit) for edit in each["edits"])
            offer = Offer(each["adversarial"], edits, stage, record.get("window"))
            found.setdefault(offer.text, offer)
    return tuple(found.values())
