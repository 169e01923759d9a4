"""Find the searches that a folder lacks, and store each record as it comes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any

from textsiege.bench.display import Display
from textsiege.bench.executors.pool import Lost
from textsiege.bench.jobs.attack import Failure, Missing
from textsiege.bench.planning.plan import Cell, Model
from textsiege.bench.store.folder import RunFolder
from textsiege.core.examples import Example

# It stores the results of the searches, and may be called from several threads at once.
Keep = Callable[[Missing, Iterator[Any]], None]


def unattacked(
    cells: list[Cell], sample: list[Example], store: RunFolder, retry_errors: bool
) -> Missing:
    missing = {}
    seen_keys = set()
    for cell in cells:
        if cell.key not in seen_keys:  # two names can share one cell
            seen_keys.add(cell.key)
            records = store.read_records(cell.key).values()
            done = {
                record["example"]
                for record in records
                if not (retry_errors and record["outcome"] == "error")
            }
            missing[cell] = [example for example in sample if example.id not in done]
    return {cell: examples for cell, examples in missing.items() if examples}


@contextmanager
def keeping_records(
    title: str,
    total: Callable[[], int],
    store: RunFolder,
    display: Display,
    on_failure: Callable[[Model, str, bool], None],
) -> Iterator[Keep]:
    """Yield a function that stores records, under one progress bar from the first search on.

    `total` falls when a model fails to train.
    """
    lock = Lock()
    bars: list[Callable[[int, int], None]] = []
    asked = stored = 0

    def keep(missing: Missing, results: Iterator[Any]) -> None:
        nonlocal asked, stored
        for cell in missing:
            store.mend_records(cell.key)
        with lock:
            asked += sum(map(len, missing.values()))
            if not bars:
                bars.append(stack.enter_context(display.task(title)))
            expected = max(asked, total())
            bars[0](stored, expected)
        for result in results:
            if isinstance(result, Lost):
                display.warn(result.warning)
            elif isinstance(result, Failure):
                on_failure(*result)
            else:
                store.append_record(result)
                with lock:
                    stored += 1
                    bars[0](stored, expected)

    with ExitStack() as stack:
        yield keep
    if unfinished := asked - stored:
        display.warn(f"{unfinished:,} of {asked:,} searches did not finish. Run again for those.")
