"""The examples that a new model loses, as lines of Markdown."""

import re
from collections.abc import Iterator

from textsiege.core.disguises import revealed
from textsiege.reports.edits import pieces
from textsiege.reports.gate.decision import Change, Comparison
from textsiege.reports.run_data import WORST_CASE, Record, RunData, final_label
from textsiege.reports.tables.markdown import markdown_text

CONTEXT_CHARACTERS = 120


def newly_broken(comparison: Comparison) -> Iterator[str]:
    """One line for each example, with those of failing rows first."""
    sample = sorted(comparison.new.manifest.data.sample)
    seen = set()
    for change in sorted(comparison.changes, key=lambda change: not comparison.fails(change)):
        if change.attacks is None or change.attacks[1] == WORST_CASE:
            continue
        lost = [
            (_broken_record(comparison.new, change.defender, change.attacks[1], example), example)
            for example, difference in zip(sample, change.paired.changes, strict=True)
            if difference < 0 and (change.defender, example) not in seen
        ]
        for record, example in sorted(lost, key=lambda pair: len(pair[0]["edits"])):
            seen.add((change.defender, example))
            yield _example_line(comparison.new, change, record)


def _broken_record(run: RunData, defender: str, attack: str, example: str) -> Record:
    """The example's record under the first seed that it did not survive."""
    cells = (
        cell
        for model in run.manifest.models_of(defender)
        for cell in run.manifest.cells_of(model)
        if cell.attack == attack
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
        final = record["adversarial"] or original
        gold, answer = (
            run.task.show(each, final) for each in (final_label(record), record["prediction"])
        )
        cause += f", {gold} read as {answer}"
    if len(run.defender_titles) > 1:
        cause = f"{change.defender}, {cause}"
    shown = []
    for kept, old, new in pieces(original, record["adversarial"] or original)[:20]:
        if len(kept) > 2 * CONTEXT_CHARACTERS:
            kept = f"{kept[:CONTEXT_CHARACTERS]} ... {kept[-CONTEXT_CHARACTERS:]}"
        shown += [_spaced(kept), _spaced(old[:200], "del"), _spaced(new[:200], "ins")]
    return f"- {markdown_text(cause)}: {''.join(shown).strip()}"


def _spaced(text: str, tag: str = "") -> str:
    """The text as Markdown, with its outer spaces kept, and inside the HTML tag if there is one."""
    # A word joiner stops a code host from taking @name and #12 for a mention and a link.
    inner = re.sub(r"[@#](?=\w)", r"\g<0>&#8288;", markdown_text(revealed(text) if tag else text))
    leading = " " if text[:1].isspace() else ""
    trailing = " " if inner and text[-1].isspace() else ""
    inner = leading + inner + trailing
    # A tag can mark part of a word, which Markdown's marks may not.
    return f"<{tag}>{inner}</{tag}>" if tag and text else inner
