"""Run the searches that a folder lacks, and store each record as it comes."""

from collections.abc import Callable

import torch

from .dataset import Example
from .display import Display
from .inputs import Inputs
from .machine import default_workers
from .plan import Cell, Model
from .shards import Failure, Offers, ShardAttacker, attacking, make_shards
from .store import RunFolder
from .stored_model import Loadable
from .workers import Lost

ROUNDS = 2  # the examples of a worker that dies go to the others, once

Missing = dict[Cell, list[Example]]


def unattacked(
    cells: list[Cell], sample: list[Example], store: RunFolder, retry_errors: bool
) -> Missing:
    missing, known = {}, set()
    for cell in cells:
        if cell.key not in known:  # two names can share one cell
            known.add(cell.key)
            records = store.read_records(cell.key).values()
            done = {r["example"] for r in records if not (retry_errors and r["outcome"] == "error")}
            missing[cell] = [example for example in sample if example.id not in done]
    return {cell: examples for cell, examples in missing.items() if examples}


def attack_missing(
    missing: Missing,
    models: dict[Model, Loadable],
    inputs: Inputs,
    store: RunFolder,
    display: Display,
    workers: int | None,
    on_failure: Callable[[Model, str], None],
    offers: Offers | None = None,
) -> None:
    total, device = sum(map(len, missing.values())), inputs.device
    torch.cuda.empty_cache()  # what training left, which the workers could not use
    weights = max(model.weight_bytes for model in models.values())
    workers = workers or default_workers(device, total, weights)
    workers = min(workers, len(make_shards(missing, workers, device)))
    if workers > 1 and any(e.plugin and e.plugin.was_edited for e in inputs.config.plugins):
        display.warn("a plug-in was edited during the run. One process attacks, with the old code.")
        workers = 1
    config, stored = inputs.config, set[tuple[str, str]]()
    attacker = ShardAttacker(
        models,
        inputs.resources,
        inputs.dataset.attack_field,
        config.precision,
        config.timeout,
        offers or {},
    )
    for cell in missing:
        store.mend_records(cell.key)
    if workers > 1:
        display.status(f"Starting {workers} workers")
    with (
        display.task("Transfer" if offers else "Attack") as progress,
        attacking(attacker, workers) as work,
    ):
        progress(0, total)
        for _ in range(ROUNDS):
            lost = False
            for result in work(make_shards(missing, workers, device)):
                if isinstance(result, Lost):
                    lost = True
                    display.warn(f"a worker died ({result.cause}). If memory ran short, use fewer.")
                elif isinstance(result, Failure):
                    on_failure(*result)
                else:
                    store.append_record(result)
                    stored.add((result["cell"], result["example"]))
                    progress(len(stored), total)
            if not lost:
                break
            missing = {
                cell: [each for each in examples if (cell.key, each.id) not in stored]
                for cell, examples in missing.items()
            }
    if unfinished := total - len(stored):
        display.warn(f"{unfinished:,} of {total:,} searches did not finish. Run again for those.")
