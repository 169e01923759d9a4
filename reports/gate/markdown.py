"""A comparison as Markdown for a pull request."""

from textsiege.reports.captions import threat_text
from textsiege.reports.gate.decision import SMALL_COST, Change, Comparison
from textsiege.reports.gate.examples import newly_broken
from textsiege.reports.grids import Grid
from textsiege.reports.run_data import WORST_CASE
from textsiege.reports.stats.metrics import UNRANKED_FLAGS, results_table
from textsiege.reports.stats.paired import p_text
from textsiege.reports.tables.markdown import markdown_table, markdown_text

DOUBTS = (
    "idle",
    "saw-attack",
    "saw-synonyms",
    "errors",
    "no-edits",
    "no-scores",
    "constant",
    "floor",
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
HEADER = ["Metric", "Base", "New", "Change", "95% interval", "Lost", "Gained", "p", "Verdict"]


def comparison_markdown(comparison: Comparison, texts: bool = True) -> str:
    changes = comparison.changes
    data = comparison.new.manifest.data
    has_cost = any(change.is_cost for change in changes)
    clean_size = len(changes[0].paired.changes)
    blocks = [f"## Robustness gate: {_headline(comparison)}"]
    blocks.append(
        markdown_text(
            f"Data: {data.name}. {comparison.new.task.clean_title} is on {clean_size:,} test "
            f"examples, and Aua% on {len(data.sample):,}. Preset: {threat_text(comparison.new)}. "
            f"A {'change for the worse' if has_cost else 'fall'} of more than "
            f"{comparison.max_drop:g} {'point' if comparison.max_drop == 1 else 'points'} fails"
            + ("." if comparison.strict else " if it is significant.")
            + (f" A cost under {SMALL_COST}% may rise by less, in proportion." if has_cost else "")
        )
    )
    pairs = dict.fromkeys((change.base_defender, change.defender) for change in changes)
    for before, after in pairs:
        rows = [row_of(change) for change in changes if change.defender == after]
        blocks.append(f"### {markdown_text(after if before == after else f'{before} to {after}')}")
        blocks.append(markdown_table(Grid([("", name) for name in HEADER], rows)))
    blocks += _thresholds(comparison)
    seeds_differ = any(change.paired.seeds_differ for change in changes)
    blocks.append(SEVERAL_SEEDS if seeds_differ else ONE_SEED)
    blocks += [f"> **Warning:** {markdown_text(warning)}" for warning in warnings_of(comparison)]
    broken = list(newly_broken(comparison)) if texts and comparison.new.has_texts else []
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
        for run in (comparison.base, comparison.new)
    )
    moved = (
        f"The threshold was {before}, and is now {after}. Deploy the new one with the model, or "
        "gate with a fixed task.threshold."
    )
    return [moved] * (before != after)


def warnings_of(comparison: Comparison) -> list[str]:
    unclear = [change for change in comparison.changes if change.verdict == "unclear"]
    warnings = [unclear_note(change, comparison) for change in unclear]
    paired = {change.defender for change in comparison.changes}
    if others := [name for name in comparison.new.defender_titles if name not in paired]:
        warnings.append(f"BASE has no {', '.join(others)}, so that was not compared.")
    for role, run in (("BASE", comparison.base), ("NEW", comparison.new)):
        table = results_table(run)
        worst = table[table["attack"] == WORST_CASE]
        warnings += dict.fromkeys(
            f"in {role}, {row.defender} is flagged {flags}. Its report says what that means."
            for row in worst.itertuples()
            if (flags := ", ".join(flag for flag in row.flags.split(";") if flag in DOUBTS))
        )
    return warnings


def _headline(comparison: Comparison) -> str:
    if comparison.failed:
        return "failed"
    unclear = any(change.verdict == "unclear" for change in comparison.changes)
    return "passed, with a fall that may be chance" if unclear else "passed"


def row_of(change: Change) -> list[str]:
    paired = change.paired
    before, after = (100 * side.mean() for side in (paired.before, paired.after))
    points = paired.points
    low, high = paired.interval
    if change.is_cost:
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


def unclear_note(change: Change, comparison: Comparison) -> str:
    went = "rose" if change.is_cost else "fell"
    fall = f"{change.metric} of {change.defender} {went} by {-change.paired.points:.1f} points"
    needed = change.paired.examples_to_tell(len(comparison.changes))
    if needed is None:
        seeds = " and ".join(str(len(side)) for side in (change.paired.before, change.paired.after))
        return (
            f"{fall}, which {seeds} seeds cannot tell from their own spread. More seeds would tell."
        )
    what = "A test split" if change.attacks is None else "A sample"
    size = len(change.paired.changes)
    more_data = change.attacks is not None and needed > comparison.new.manifest.data.test_size
    return (
        f"{fall}, which is not significant on {size:,} examples. {what} of about {needed:,} would "
        f"tell{', which takes more test data' if more_data else ''}."
    )
