"""Run the searches that a folder lacks, and store each record as it comes."""

from dataclasses import replace
from functools import cache

from textsiege.attackers.base import TransferText
from textsiege.bench.executors.base import Lost
from textsiege.bench.pipeline.state import RunState
from textsiege.bench.plan import Searches
from textsiege.bench.shards import Failure, TransferTexts, Underway
from textsiege.core.records import Record


def attack(
    state: RunState, searches: Searches, title: str = "Attack", texts: TransferTexts | None = None
) -> None:
    searches = {
        replace(cell, model=replace(cell.model, task=state.task_of(cell.model))): examples
        for cell, examples in searches.items()
        if cell.model not in state.failed
    }
    if not searches:
        return
    for cell in searches:
        state.store.repair_records(cell.key)
    total, stored = sum(map(len, searches.values())), 0
    underway = 0.0
    with state.display.task(title) as progress:
        progress(stored, total)
        for executor in dict.fromkeys(state.executor_for(cell.model) for cell in searches):
            own = {c: searches[c] for c in searches if state.executor_for(c.model) is executor}
            victims = {cell.model: state.plan.victims[cell.model] for cell in own}
            for result in executor.attack(own, victims, texts or {}):
                if isinstance(result, Lost):
                    state.display.warn(result.warning)
                elif isinstance(result, Failure):
                    state.fail(*result)
                elif isinstance(result, Underway):
                    underway += result.change
                else:
                    state.store.append_record(result)
                    progress(stored := stored + 1, total, underway)
    if stored < total:
        state.display.warn(
            f"{total - stored:,} of {total:,} searches did not finish. Run again for those."
        )


def attack_by_transfer(state: RunState, searches: Searches) -> None:
    """An example is tried once each of the transfer's sources has its record."""
    ready, texts = Searches(), TransferTexts()
    records_of = cache(state.store.read_records)
    for cell, examples in searches.items():
        sources = {stage: records_of(key) for stage, key in cell.sources}
        for example in examples:
            if all(example.id in records for records in sources.values()):
                ready.setdefault(cell, []).append(example)
                texts[cell.key, example.id] = _transfer_texts(
                    {stage: records[example.id] for stage, records in sources.items()}
                )
    attack(state, ready, "Transfer", texts)


def _transfer_texts(records: dict[str, Record]) -> tuple[TransferText, ...] | None:
    if any(record.outcome == "error" for record in records.values()):
        return None
    by_text: dict[str, TransferText] = {}
    for source, record in records.items():
        for success in record.successes:
            assert success.adversarial is not None
            stage = f"{source}/{success.stage}" if record.stages else source
            text = TransferText(success.adversarial, tuple(success.edits), stage, record.window)
            by_text.setdefault(text.text, text)
    return tuple(by_text.values())
