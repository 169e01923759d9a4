"""From a search's verdict to its record."""

from dataclasses import asdict

from textsiege.attackers.base import Verdict
from textsiege.bench.keys import content_key
from textsiege.bench.planning.plan import Cell
from textsiege.bench.store.records import checksum
from textsiege.core.examples import Example
from textsiege.reports.run_data import Record


def seed_of(cell: Cell, example: Example) -> int:
    """A search's seed. It is the same for every defender, whatever the order of the work."""
    return int(content_key(cell.model.seed, example.id, cell.kind), 16) % 2**32


def make_record(
    cell: Cell, example: Example, verdict: Verdict, score: float | None = None
) -> Record:
    text, pair = (example.text, None) if isinstance(example.text, str) else example.text
    record = {
        "cell": cell.key,
        "defender": cell.model.defender,
        "attack": cell.attack,
        "seed": cell.model.seed,
        "example": example.id,
        "example_seed": seed_of(cell, example),
        "text": text,
        "text_pair": pair,
        "label": example.label,
        **asdict(verdict),
        **({} if score is None else {"score": round(score, 4)}),
    }
    if verdict.adversarial_label is None:
        del record["adversarial_label"]
    return record | {"checksum": checksum(record)}
