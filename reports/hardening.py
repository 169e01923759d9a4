"""What hardening gained and cost, in ten lines."""

from pathlib import Path

from textsiege.reports.board_report import Report
from textsiege.reports.contrasts import Contrast, clean_contrasts
from textsiege.reports.results import Measure
from textsiege.reports.run_data import WORST_CASE
from textsiege.reports.significance import LEVEL, holm
from textsiege.reports.verdict import Verdict, change_text

ORIGINAL, HARDENED = "original", "hardened"
SHOWN_ATTACKS = 6


def hardening_lines(report: Report, strength: float, max_drop: float, folder: Path) -> list[str]:
    run, results = report.run, report.results
    metrics = run.task.metrics

    def moved(column: str, contrast: Contrast, attack: str = WORST_CASE) -> str:
        before, after = (results.seeds(name, attack).mean(column) for name in (ORIGINAL, HARDENED))
        return f"{before:.1f} to {after:.1f}, {change_text(contrast.paired)}"

    tests = {
        name: test
        for name in run.attack_titles
        for test in report.rankings[Measure(name)].contrasts
    }
    p_values = holm([test.paired.p_value for test in tests.values()])
    changes = [
        test.paired.points for test, p in zip(tests.values(), p_values, strict=True) if p <= LEVEL
    ]
    gains, losses = sum(each > 0 for each in changes), sum(each < 0 for each in changes)
    measure = metrics.measure + metrics.condition
    if not strength:
        head = f"Nothing was gained on validation data within --max-drop {max_drop:g}."
    elif not gains:
        head = f"No gain is significant on {len(run.manifest.data.sample):,} test texts."
    else:
        head = f"{measure} rose significantly under {gains} of {len(tests)} attacks."
    lines = [head + f" It fell under {losses}." * bool(losses)]
    for attack, test in list(tests.items())[:SHOWN_ATTACKS]:
        is_seen = any(flag.startswith("saw-") for flag in results.seeds(HARDENED, attack).flags)
        is_known = run.manifest.attack(attack).edit_kind_of(None) not in (None, "own")
        unseen = ", by edits that it never saw" * (bool(strength) and is_known and not is_seen)
        lines.append(f"  {run.attack_titles[attack]}: {moved('aua', test, attack)}{unseen}")
    main = metrics.of_kind("main")
    costs = [
        f"{main[name].title} {moved(name, test)}"
        for name, _, own in clean_contrasts(results)
        if name in main
        for test in own
    ]
    lines.append(f"Cost: {'; '.join(costs)}.")
    worst = results.seeds(HARDENED)
    broken = {name: results.seeds(HARDENED, name).mean("suc") for name in tests}
    if share := max((each for each in broken.values() if each > 0), default=None):
        attack = next(name for name in broken if broken[name] == share)
        start = f"{run.attack_titles[attack]} still breaks {share:.0f}% of the texts"
        examples = Verdict(report).examples(1, HARDENED, max(30, 90 - len(start)), attack)
        remedy = next((f", as in: {text}" for _, text in examples), ".")
        if run.manifest.attack(attack).settings.get("overflow"):
            remedy = '. Score a long text in parts, as the defence "windows" does.'
        lines.append(start + remedy)
    threshold = f" Its threshold is {worst.mean('threshold')}." if worst.has("threshold") else ""
    model = "The model" if strength else "An unchanged copy of the model"
    return [*lines, f"{model} is in {folder}, and plain transformers loads it.{threshold}"]
