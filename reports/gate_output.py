"""A comparison as Markdown for a pull request, and as JUnit XML."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from .captions import threat_text
from .edits import pieces
from .gate import Change, Comparison
from .grids import Grid
from .metrics import Record, cells_of, results_table
from .paired import p_text
from .plain_text import one_line
from .ranking import UNRANKED_FLAGS
from .run_data import WORST_CASE, RunData
from .standing import models_of
from .tables import markdown_table, markdown_text

DOUBTS = (
    "errors",
    "saturated",
    "flat",
    "coarse",
    "margin-wins",
    "transfer-wins",
    "labels-win",
    *UNRANKED_FLAGS,
)
_CORRECTED = "Holm's correction over all rows, which the intervals do not have."
ONE_SEED = (
    "Lost and Gained count the examples that stand in only one run. "
    f"p is McNemar's, with {_CORRECTED}"
)
SEVERAL_SEEDS = (
    "Figures are means over the seeds. Lost and Gained count the examples that stand under a "
    f"smaller or larger share of them. p is Welch's, over examples and seeds, with {_CORRECTED}"
)
SHOWN_EXAMPLES = 10
CONTEXT_CHARACTERS = 120
HEADER = ["Metric", "Base", "New", "Change", "95% interval", "Lost", "Gained", "p", "Verdict"]


def comparison_markdown(comparison: Comparison, texts: bool = True) -> str:
    new, changes = comparison.new, comparison.changes
    data, blocks = new.manifest["data"], [f"## Robustness gate: {_headline(comparison)}"]
    blocks.append(
        markdown_text(
            f"Data: {data['name']}. Clean% is on {data['test_size']:,} test examples, and Aua% on "
            f"{len(data['sample']):,}. Preset: {threat_text(new)}. A fall of more than "
            f"{comparison.max_drop:g} point{'s' * (comparison.max_drop != 1)} fails"
            + ("." if comparison.strict else " if it is significant.")
        )
    )
    for before, after in dict.fromkeys((each.base_defender, each.defender) for each in changes):
        own = [change for change in changes if change.defender == after]
        blocks.append(f"### {markdown_text(after if before == after else f'{before} to {after}')}")
        blocks.append(markdown_table(Grid([("", name) for name in HEADER], list(map(_row, own)))))
    blocks.append(SEVERAL_SEEDS if any(each.paired.seeds_differ for each in changes) else ONE_SEED)
    blocks += [f"> **Warning:** {markdown_text(each)}" for each in warnings_of(comparison)]
    if texts and (broken := list(_newly_broken(comparison))):
        shown = min(len(broken), SHOWN_EXAMPLES)
        blocks += [
            f"### Newly broken examples ({shown} of {len(broken):,})",
            "\n".join(broken[:shown]),
        ]
    return "\n\n".join(blocks) + "\n"


def warnings_of(comparison: Comparison) -> list[str]:
    found = [_unclear(c, comparison) for c in comparison.changes if c.verdict == "unclear"]
    paired = {change.defender for change in comparison.changes}
    if others := [name for name in comparison.new.defender_titles if name not in paired]:
        found.append(f"BASE has no {', '.join(others)}, so that was not compared.")
    for role, run in (("BASE", comparison.base), ("NEW", comparison.new)):
        table = results_table(run)
        worst = table[table["attack"] == WORST_CASE]
        found += dict.fromkeys(
            f"in {role}, {row.defender} is flagged {flags}. Its report says what that means."
            for row in worst.itertuples()
            if (flags := ", ".join(f for f in row.flags.split(";") if f in DOUBTS))
        )
    return found


def junit(comparison: Comparison) -> bytes:
    failures = sum(map(comparison.fails, comparison.changes))
    root, suite = _suite(tests=len(comparison.changes), failures=failures, errors=0)
    for change in comparison.changes:
        case = ElementTree.SubElement(
            suite, "testcase", classname=one_line(change.defender), name=one_line(change.metric)
        )
        summary = "; ".join(map(" ".join, zip(HEADER[1:], _row(change)[1:], strict=True)))
        if comparison.fails(change):
            ElementTree.SubElement(case, "failure", message=summary, type=change.verdict)
        if change.verdict == "unclear":
            summary += f". {one_line(_unclear(change, comparison))}"
        ElementTree.SubElement(case, "system-out").text = summary
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def junit_of_refusal(reason: str) -> bytes:
    root, suite = _suite(tests=1, failures=0, errors=1)
    case = ElementTree.SubElement(suite, "testcase", classname="textsiege", name="comparable")
    ElementTree.SubElement(case, "error", message=one_line(reason))
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _suite(**counts: int) -> tuple[ElementTree.Element, ElementTree.Element]:
    attributes = {"name": "textsiege compare"} | {name: str(n) for name, n in counts.items()}
    root = ElementTree.Element("testsuites", attributes)
    return root, ElementTree.SubElement(root, "testsuite", attributes)


def _headline(comparison: Comparison) -> str:
    if comparison.failed:
        return "failed"
    unclear = any(change.verdict == "unclear" for change in comparison.changes)
    return "passed, with a fall that may be chance" if unclear else "passed"


def _row(change: Change) -> list[str]:
    paired, (low, high) = change.paired, change.paired.interval
    return [
        change.metric,
        *(f"{100 * side.mean():.1f}" for side in (paired.before, paired.after)),
        f"{paired.points:+.1f}",
        f"{low:+.1f} to {high:+.1f}",
        str(paired.lost),
        str(paired.gained),
        p_text(change.p_value),
        change.verdict.upper() if change.verdict == "regression" else change.verdict,
    ]


def _unclear(change: Change, comparison: Comparison) -> str:
    fall = f"{change.metric} of {change.defender} fell by {-change.paired.points:.1f} points"
    if (needed := change.paired.examples_to_tell(len(comparison.changes))) is None:
        seeds = " and ".join(str(len(side)) for side in (change.paired.before, change.paired.after))
        return (
            f"{fall}, which {seeds} seeds cannot tell from their own spread. More seeds would tell."
        )
    what, size = (
        "A test split" if change.attacks is None else "A sample",
        len(change.paired.changes),
    )
    more_data = change.attacks and needed > comparison.new.manifest["data"]["test_size"]
    return (
        f"{fall}, which is not significant on {size:,} examples. {what} of about {needed:,} would "
        f"tell{', which takes more test data' if more_data else ''}."
    )


def _newly_broken(comparison: Comparison) -> Iterator[str]:
    """One line for each example, with those of failing rows first."""
    sample, seen = sorted(comparison.new.manifest["data"]["sample"]), set()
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
    cells = (c for m in models_of(run, defender) for c in cells_of(run, m) if c["attack"] == attack)
    records = (run.records[cell["key"]][example] for cell in cells)
    return next(record for record in records if record["outcome"] != "failed")


def _example_line(run: RunData, change: Change, record: Record) -> str:
    classes, original = (
        run.manifest["data"]["classes"],
        record[run.manifest["data"]["attack_field"]],
    )
    assert change.attacks is not None
    cause = {"skipped": "no attack needed", "error": "the search raised an error"}.get(
        record["outcome"], run.attack_titles[change.attacks[1]]
    )
    if record["prediction"] is not None and record["outcome"] != "error":
        cause += f", {classes[record['label']]} read as {classes[record['prediction']]}"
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
