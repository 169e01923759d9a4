"""RanMASK's certificate for each example of the sample."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from textsiege.attackers.checks.prediction import seed_from
from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.inputs import Inputs
from textsiege.bench.models.loadable import Loadable
from textsiege.bench.planning.plan import Model
from textsiege.bench.store.folder import RunFolder
from textsiege.core.examples import Example
from textsiege.core.text import field_of

SECONDS_BETWEEN_WRITES = 10


def uncertified(model: Model, sample: Sequence[Example], store: RunFolder) -> list[Example]:
    if model.certificates is None:
        return []
    stored = store.read_certificates(model.certificates)
    return [example for example in sample if example.id not in stored]


def certify(
    model: Model,
    examples: list[Example],
    loadable: Loadable,
    executor: Executor,
    title: str,
    store: RunFolder,
    display: Display,
) -> None:
    assert model.certificates is not None
    rows = list(store.read_certificates(model.certificates).values())
    written_at = time.monotonic()
    with display.task(f"Certify {title}") as progress:
        for done, row in enumerate(executor.ask(_certificates, loadable, examples), 1):
            rows.append(row)
            if done == len(examples) or time.monotonic() - written_at > SECONDS_BETWEEN_WRITES:
                store.write_certificates(model.certificates, rows)
                written_at = time.monotonic()
            progress(done, len(examples))


def _certificates(inputs: Inputs, victim: Any, examples: list[Example]) -> Iterator[dict[str, Any]]:
    for example in examples:
        attacked = field_of(example.text, inputs.dataset.attack_field)
        seed = seed_from("certificate", example.id)
        certificate = victim.defender.certificate(
            victim.classifier, example.text, example.label, attacked, seed
        )
        yield {"example": example.id} | certificate
