"""The examples that a new model loses, as lines of Markdown."""

import re
from collections.abc import Iterator

from textsiege.reports.edits import pieces
from textsiege.reports.run_data import WORST_CASE, Record, RunData
from textsiege.reports.tables.markdown import markdown_text

from .decision import Change, Comparison

CONTEXT_CHARACTERS = 120


def newly_broken(comparison: Comparison) -> Iterator[str]:
    """One line for each example, with those of failing rows first."""
    sample, seen = sorted(comparison.new.manifest.data.sample), set()
    for change in sorted(comparison.changes, key=lambda each: not comparison.fails(each)):
        if change.attacks is None or change.attacks[1] == WORST_CASE:
            continue
        lost = [
            (record, example)
            for example, difference in zip(sample, change.paired.changes, strict=True)
            if difference < 0 and (change.defender, example) not in seen
            for record in [_fallen(comparison.new, change.defender, change.attacks[1], example)]
        ]
        for record, example in sorted(lost, key=lambda each: len(each[0]["edits"])):
            seen.add((change.defender, example))
            yield _example_line(comparison.new, change, record)


def _fallen(run: RunData, defender: str, attack: str, example: str) -> Record:
    cells = (
        c
        for m in run.manifest.models_of(defender)
        for c in run.manifest.cells_of(m)
        if c.attack == attack
    )
    records = (run.records[cell.key][example] for cell in cells)
    return next(record for record in records if record["outcome"] != "failed")


def _example_line(run: RunData, change: Change, record: Record) -> str:
    original = record[run.manifest.data.attack_field]
    assert change.attacks is not None
    cause = {"skipped": "no attack needed", "error": "the search raised an error"}.get(
        record["outcome"], run.attack_titles[change.attacks[1]]
    )
    if record["prediction"] is not None and record["outcome"] != "error":
        cause += f", {run.task.show(record['label'])} read as {run.task.show(record['prediction'])}"
    if len(run.defender_titles) > 1:
        cause = f"{change.defender}, {cause}"
    shown = []
    for kept, old, new in pieces(original, record["adversarial"] or original)[:20]:
        if len(kept) > 2 * CONTEXT_CHARACTERS:
            kept = f"{kept[:CONTEXT_CHARACTERS]} ... {kept[-CONTEXT_CHARACTERS:]}"
        shown += [_spaced(kept), _spaced(old[:200], "del"), _spaced(new[:200], "ins")]
    return f"- {markdown_text(cause)}: {''.join(shown).strip()}"


def _spaced(text: str, tag: str = "") -> str:
    """With its outer spaces. Tags mark part of a word, which Markdown's own marks may not."""
    # A word joiner stops a code host from taking @name and #12 for a mention and a link.
    inner = re.sub(r"[@#](?=\w)", r"\g<0>&#8288;", markdown_text(text))
    inner = " " * text[:1].isspace() + inner + " " * bool(inner and text[-1].isspace())
    return f"<{tag}>{inner}</{tag}>" if tag and text else inner
