"""A comparison as Markdown for a pull request, and as JUnit XML."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from textsiege.core.disguises import revealed
from textsiege.core.records import Record
from textsiege.core.text import one_line
from textsiege.reports.edits import word_diff
from textsiege.reports.formats import markdown_table, markdown_text
from textsiege.reports.gate.decision import SMALL_COST, Change, Comparison
from textsiege.reports.notes import threat_text
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.significance import p_text

# The flags that get a warning, besides those that cost a row its rank.
WARNED_FLAGS = (
    "idle", "saw-attack", "saw-synonyms", "errors", "no-edits", "no-scores", "constant", "floor",
    "saturated", "flat", "coarse", "margin-wins", "transfer-wins", "labels-win",
)  # fmt: skip
CONTEXT_CHARACTERS = 120  # shown on each side of an edit
JUNIT_SUITE = "textsiege compare"
_CORRECTED = "Holm's correction over all rows, which the intervals do not have."
ONE_SEED = (
    "Lost and Gained count the examples that survive in only one run. "
    f"p is McNemar's, with {_CORRECTED}"
)
SEVERAL_SEEDS = (
    "Figures are means over the seeds. Lost and Gained count the examples that survive under a "
    f"smaller or larger share of them. p is Welch's, over examples and seeds, with {_CORRECTED}"
)
SHOWN_EXAMPLES = 10
HEADER = ["Metric", "Base", "New", "Change", "95% interval", "Lost", "Gained", "p", "Verdict"]


def comparison_markdown(comparison: Comparison, texts: bool = True) -> str:
    changes, run = comparison.changes, comparison.new.run
    data = run.manifest.data
    has_cost = any(change.lower_is_better for change in changes)
    clean_size = len(changes[0].paired.changes)
    blocks = [f"## Robustness gate: {_headline(comparison)}"]
    blocks.append(
        markdown_text(
            f"Data: {data.name}. {run.task.metrics.title} is on {clean_size:,} test "
            f"examples, and Aua% on {len(data.sample):,}. Preset: {threat_text(run)}. "
            f"A {'change for the worse' if has_cost else 'fall'} of more than "
            f"{comparison.max_drop:g} {'point' if comparison.max_drop == 1 else 'points'} fails"
            + ("." if comparison.strict else " if it is significant.")
            + (f" A cost under {SMALL_COST}% may rise by less, in proportion." if has_cost else "")
        )
    )
    pairs = dict.fromkeys((change.base_defender, change.defender) for change in changes)
    for before, after in pairs:
        rows = [_table_row(change) for change in changes if change.defender == after]
        blocks.append(f"### {markdown_text(after if before == after else f'{before} to {after}')}")
        blocks.append(markdown_table(HEADER, rows))
    blocks += _thresholds(comparison)
    seeds_differ = any(change.paired.seeds_differ for change in changes)
    blocks.append(SEVERAL_SEEDS if seeds_differ else ONE_SEED)
    blocks += [f"> **Warning:** {markdown_text(warning)}" for warning in warnings_of(comparison)]
    broken = list(_newly_broken(comparison)) if texts and run.has_texts else []
    if broken:
        shown = min(len(broken), SHOWN_EXAMPLES)
        blocks += [
            f"### Newly broken examples ({shown} of {len(broken):,})",
            "\n".join(broken[:shown]),
        ]
    return "\n\n".join(blocks) + "\n"


def _thresholds(comparison: Comparison) -> list[str]:
    before, after = (
        " and ".join(
            dict.fromkeys(
                str(each["threshold"]) for each in run.profiles.values() if "threshold" in each
            )
        )
        for run in (comparison.base.run, comparison.new.run)
    )
    moved = (
        f"The threshold was {before}, and is now {after}. Deploy the new one with the model, or "
        "gate with a fixed task.threshold."
    )
    return [moved] * (before != after)


def warnings_of(comparison: Comparison) -> list[str]:
    unclear = [change for change in comparison.changes if change.verdict == "unclear"]
    warnings = [_unclear_note(change, comparison) for change in unclear]
    warnings += [f"{_floor_note(comparison)}."] if comparison.too_low else []
    paired = {change.defender for change in comparison.changes}
    if others := [name for name in comparison.new.run.defender_titles if name not in paired]:
        warnings.append(f"BASE has no {', '.join(others)}, so that was not compared.")
    for role, results in (("BASE", comparison.base), ("NEW", comparison.new)):
        for row in (row for row in results.rows if row["attack"] == WORST_CASE):
            flags = [
                f
                for f in row["flags"].split(";")
                if f in WARNED_FLAGS or results.excludes_from_ranking(f)
            ]
            warning = (
                f"in {role}, {row['defender']} is flagged {', '.join(flags)}. Its report says what "
                "that means."
            )
            if flags and warning not in warnings:
                warnings.append(warning)
    return warnings


def _headline(comparison: Comparison) -> str:
    """The outcome, and then the change that matters most."""

    def moved(change: Change) -> str:
        metric, before, after, *_ = _table_row(change)
        went = "rose" if float(after) > float(before) else "fell"
        return markdown_text(f"{metric} {went} from {before} to {after}")

    changes = sorted(comparison.changes, key=lambda change: -abs(change.paired.points))
    if failing := next(filter(comparison.fails, changes), None):
        return f"failed. {moved(failing)}"
    if comparison.too_low:
        return f"failed. {markdown_text(_floor_note(comparison))}"
    unclear = next((change for change in changes if change.verdict == "unclear"), None)
    gain = next((change for change in changes if change.verdict == "improvement"), None)
    if gain and not (unclear and -unclear.paired.points > gain.paired.points):
        return f"passed. {moved(gain)}"
    return f"passed. {moved(unclear)}, which may be chance" if unclear else "passed"


def _floor_note(comparison: Comparison) -> str:
    figures = ", ".join(f"{name} has {aua:.1f}" for name, aua in comparison.too_low.items())
    return f"The worst case must be at least {comparison.min_aua:g}, and {figures}"


def _table_row(change: Change) -> list[str]:
    paired = change.paired
    before, after = (100 * side.mean() for side in (paired.before, paired.after))
    points = paired.points
    low, high = paired.interval
    if change.lower_is_better:
        before, after, points, low, high = 100 - before, 100 - after, 0 - points, -high, -low
    return [
        change.metric,
        f"{before:.1f}",
        f"{after:.1f}",
        f"{points:+.1f}",
        f"{low:+.1f} to {high:+.1f}",
        str(paired.lost),
        str(paired.gained),
        p_text(change.p_value),
        change.verdict.upper() if change.verdict == "regression" else change.verdict,
    ]


def _unclear_note(change: Change, comparison: Comparison) -> str:
    went = "rose" if change.lower_is_better else "fell"
    fall = f"{change.metric} of {change.defender} {went} by {-change.paired.points:.1f} points"
    needed = change.paired.examples_needed(len(comparison.changes))
    if needed is None:
        seeds = " and ".join(str(len(side)) for side in (change.paired.before, change.paired.after))
        return (
            f"{fall}, which {seeds} seeds cannot tell from their own spread. More seeds would tell."
        )
    what = "A test split" if change.attacks is None else "A sample"
    size = len(change.paired.changes)
    more_data = change.attacks is not None and needed > comparison.new.run.manifest.data.test_size
    return (
        f"{fall}, which is not significant on {size:,} examples. {what} of about {needed:,} would "
        f"tell{', which takes more test data' if more_data else ''}."
    )


def _newly_broken(comparison: Comparison) -> Iterator[str]:
    """One line for each example, with those of failing rows first."""
    run = comparison.new.run
    sample = sorted(run.manifest.data.sample)
    seen = set()
    for change in sorted(comparison.changes, key=lambda change: not comparison.fails(change)):
        if change.attacks is None or change.attacks[1] == WORST_CASE:
            continue
        lost = [
            (_broken_record(run, change.defender, change.attacks[1], example), example)
            for example, difference in zip(sample, change.paired.changes, strict=True)
            if difference < 0 and (change.defender, example) not in seen
        ]
        for record, example in sorted(lost, key=lambda pair: len(pair[0].edits)):
            seen.add((change.defender, example))
            yield _example_line(run, change, record)


def _broken_record(run: RunData, defender: str, attack: str, example: str) -> Record:
    """The example's record under the first seed that it did not survive."""
    cells = (c for model in run.manifest.models_of(defender) for c in run.cells_in(model, attack))
    records = (run.records[cell.key][example] for cell in cells)
    return next(record for record in records if record.outcome != "failed")


def _example_line(run: RunData, change: Change, record: Record) -> str:
    original = getattr(record, run.manifest.data.attack_field)
    assert change.attacks is not None
    cause = {"skipped": "no attack needed", "error": "the search raised an error"}.get(
        record.outcome, run.attack_titles[change.attacks[1]]
    )
    if record.prediction is not None and record.outcome != "error":
        final = record.adversarial or original
        gold, answer = (
            record.names.get(str(each)) or run.task.answers.show(each, final)
            for each in (record.final_label, record.prediction)
        )
        cause += f", {gold} read as {answer}"
    if len(run.defender_titles) > 1:
        cause = f"{change.defender}, {cause}"
    shown = []
    for kept, old, new in word_diff(original, record.adversarial or original)[:20]:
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


def is_our_junit(content: bytes) -> bool:
    return f'<testsuites name="{JUNIT_SUITE}"'.encode() in content


def junit(comparison: Comparison) -> bytes:
    failures = sum(map(comparison.fails, comparison.changes)) + bool(comparison.too_low)
    has_floor = comparison.min_aua is not None
    root, suite = _suite(tests=len(comparison.changes) + has_floor, failures=failures, errors=0)
    if has_floor:
        case = ElementTree.SubElement(suite, "testcase", classname="textsiege", name="--min-aua")
        if comparison.too_low:
            ElementTree.SubElement(case, "failure", message=one_line(_floor_note(comparison)))
    for change in comparison.changes:
        case = ElementTree.SubElement(
            suite, "testcase", classname=one_line(change.defender), name=one_line(change.metric)
        )
        summary = "; ".join(map(" ".join, zip(HEADER[1:], _table_row(change)[1:], strict=True)))
        if comparison.fails(change):
            ElementTree.SubElement(case, "failure", message=summary, type=change.verdict)
        if change.verdict == "unclear":
            summary += f". {one_line(_unclear_note(change, comparison))}"
        ElementTree.SubElement(case, "system-out").text = summary
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def junit_of_refusal(reason: str) -> bytes:
    root, suite = _suite(tests=1, failures=0, errors=1)
    case = ElementTree.SubElement(suite, "testcase", classname="textsiege", name="comparable")
    ElementTree.SubElement(case, "error", message=one_line(reason))
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _suite(**counts: int) -> tuple[ElementTree.Element, ElementTree.Element]:
    attributes = {"name": JUNIT_SUITE} | {key: str(count) for key, count in counts.items()}
    root = ElementTree.Element("testsuites", attributes)
    return root, ElementTree.SubElement(root, "testsuite", attributes)
