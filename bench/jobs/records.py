"""From a search's verdict to its record."""

from dataclasses import asdict, is_dataclass
from typing import Any

from msgspec.structs import replace

from textsiege.attackers.base import Target
from textsiege.bench.planning.plan import Cell
from textsiege.core.examples import Example
from textsiege.core.hashing import stable_hash
from textsiege.core.records import Record
from textsiege.core.spans import unmarked


def seed_of(cell: Cell, example: Example) -> int:
    """A search's seed. It is the same for every defender, whatever the order of the work."""
    return int(stable_hash(cell.model.seed, example.id, cell.kind), 16) % 2**32


def make_record(cell: Cell, example: Example, verdict: Any, score: float | None = None) -> Record:
    text, pair = (example.text, None) if isinstance(example.text, str) else example.text
    task = cell.model.task
    protected: dict[str, Any] = {"spans": example.spans} if example.spans else {}
    if Target.of(example, 0, 0, task).is_marked:
        protected["marked"], text = text, unmarked(text)[0]
    if task.lexicon and (links := task.lexicon.links) and verdict.adversarial:
        names = (verdict.adversarial[slice(*span)] for span in verdict.adversarial_spans or ())
        protected["adversarial_links"] = {name: links[name] for name in names if name in links}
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
        **protected,
        **({} if score is None else {"score": round(score, 4)}),
    }
    return replace(Record(**asdict(verdict)) if is_dataclass(verdict) else verdict, **record)
