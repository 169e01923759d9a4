"""The words that go with every table and plot: what was measured, and how far to trust it."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from textsiege.core.errors import plural
from textsiege.core.manifest import LABEL_NOISE, DefenderEntry, Manifest
from textsiege.core.text import one_line, without_folders
from textsiege.reports.attack_figures import Row
from textsiege.reports.origins import unusual_training
from textsiege.reports.published import published_notes
from textsiege.reports.results import ResultsTable
from textsiege.reports.run_data import WORST_CASE, RunData

METRICS_NOTE = (
    "{task}, and an upper bound on robustness. The worst case counts an example only if it "
    "survives every attack."
)
OF_AN_ATTACK = ("not-adaptive", "floor")  # flags that every defender gets, or none
FLAG_DETAILS = {
    "errors": " ({error} of {n}, Aua% at most {aua_with_errors:.1f})",
    "uneditable": " ({no_candidates} of {failed} failures)",
    "no-edits": " ({no_candidates} of {failed} failures had no edit)",
    "lucky": " ({lucky} of {failed} failures)",
}
SHOWN_ERRORS = 5


def threat_text(run: RunData) -> str:
    threat = run.manifest.config["threat"]
    overrides = [f"{key} {value}" for key, value in threat.items() if value is not None][1:]
    return threat["preset"] + (f" with {', '.join(overrides)}" if overrides else "")


def resources_text(run: RunData) -> str:
    """The set, with any neighbours that replace its own, since they move Aua% the most."""
    wanted = run.manifest.config["resources"]
    own = wanted.get("neighbours") and run.manifest.resources.names.get("word candidates")
    return wanted["set"] + (f" with {own}" if own else "")


def setting_line(run: RunData) -> str:
    """One line: the data, backbone, sample, preset and resource set."""
    data = run.manifest.data
    line = (
        f"Data: {data.name}. Backbone: {run.manifest.backbone}. "
        f"Sample: {len(data.sample):,} of {data.test_size:,} test examples. "
        f"Preset: {threat_text(run)}. Resources: {resources_text(run)}."
    )
    return one_line(f"{line} {precision_note(run.manifest)}".rstrip())


def precision_note(manifest: Manifest) -> str:
    if not manifest.in_low_precision:
        return ""
    note = f"Searched in {manifest.precision}, then in float32 where that failed."
    if len(manifest.in_low_precision) < len(manifest.defenders):
        note += " Defenders that predict through code were searched in float32 alone."
    return note


def table_notes(results: ResultsTable) -> list[str]:
    """All that a reader of the tables must know."""
    run = results.run
    notes = [
        METRICS_NOTE.format(task=run.task.metrics.note),
        *_threshold_note(results.table),
        *run.manifest.data.caveats,
        *_training_note(run),
        *filter(None, map(_defender_note, run.manifest.defenders)),
        *_easing_note(results.table),
        *_noise_note(run),
        *_two_classes_note(run),
        *_sweep_note(run),
        *_limit_notes(run),
        _resource_note(run),
        *published_notes(run),
        *failure_notes(run),
        *_flag_notes(results),
        *error_notes(run),
    ]
    return list(map(one_line, notes))


def page_notes(results: ResultsTable) -> list[str]:
    """Fewer notes, since the page shows each row's settings, flags and failures itself."""
    run = results.run
    return [
        f"{run.task.metrics.note}.",
        *_threshold_note(results.table),
        *run.manifest.data.caveats,
        *_easing_note(results.table),
        *_noise_note(run),
        *_limit_notes(run),
        _resource_note(run),
        *published_notes(run),
    ]


def failure_notes(run: RunData) -> Iterator[str]:
    models = {f"{model.defender}, seed {model.seed},": model for model in run.manifest.models}
    metrics = " and ".join(metric.title for metric in run.task.metrics.of_kind("main").values())
    yield from (f"{name} failed: {each.failure}" for name, each in models.items() if each.failure)
    for name, model in models.items():
        if count := run.predictions[model.predictions]["error"].sum():
            yield (
                f"{name} raised an error on {count:,} of the clean test texts, which count as "
                f"wrong in {metrics}."
            )
    for name, model in models.items():
        for scoring in model.test_sets:
            if count := run.test_sets[scoring.predictions]["error"].sum():
                yield (
                    f"{name} raised an error on {count:,} texts of {scoring.name}. They count as "
                    "wrong, and over 1% leave no figure."
                )


def _training_note(run: RunData) -> list[str]:
    spread = []
    seed_counts = sorted({*Counter(model.defender for model in run.manifest.models).values()})
    if seed_counts[-1] > 1:
        seeds = " or ".join(map(str, seed_counts))
        spread = [
            f"Figures are the mean and standard deviation of {seeds} seeds; an interval is "
            "the mean of theirs."
        ]
    if not run.manifest.data.train_size:
        return spread
    training = run.manifest.config["model"]
    if all(each.network for each in run.manifest.defenders):  # each has its own schedule
        return [f"Training: {run.manifest.data.train_size:,} examples.", *spread]
    has_own = any(
        {"epochs", "learning_rate"} & each.settings.keys() for each in run.manifest.defenders
    )
    return [
        f"Training: {run.manifest.data.train_size:,} examples, "
        f"{plural(training['epochs'], 'epoch')}, "
        f"learning rate {training['learning_rate']:g}, batch size {training['batch_size']}"
        f"{unusual_training(training)}{', unless a defender states its own' * has_own}.",
        *(spread or ["One training seed: the intervals leave out the variation between seeds."]),
    ]


def _defender_note(defender: DefenderEntry) -> str:
    swept = defender.sweep.values if defender.sweep else ()  # its name already shows these
    settings = {key: value for key, value in defender.settings.items() if key not in swept}
    for key in ("logprobs", "chat_template"):  # which are defaults, and do not always apply
        if settings.get(key) is True:
            del settings[key]
    joined = []
    for part in settings.get("with", ()):
        part_settings = _listed(part, "kind")
        joined.append(f"with {part['kind']}" + (f" ({part_settings})" if part_settings else ""))
    parts = list(filter(None, [_listed(settings, "with"), *joined, defender.note]))
    return f"{defender.name}: {'; '.join(parts)}." if parts else ""


def _listed(settings: dict[str, Any], left_out: str) -> str:
    return ", ".join(
        f'{key} "{textwrap.shorten(value, 80)}"'
        if key == "template" and value
        else f"{key} {_as_written(without_folders(value))}"
        for key, value in settings.items()
        if value is not None and key != left_out
    )


def _as_written(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_written, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _threshold_note(results: pd.DataFrame) -> list[str]:
    """In full, since a rounded threshold can flag every text that is tied just under it."""
    if "threshold" not in results:
        return []
    by_defender = results.dropna(subset="threshold").groupby("defender", sort=False)["threshold"]
    listed = (
        f"{name} {' and '.join(str(each) for each in values.unique())}"
        for name, values in by_defender
    )
    return [f"Thresholds: {', '.join(listed)}."]


def _easing_note(results: pd.DataFrame) -> list[str]:
    means = results.groupby("defender", sort=False)["strength"].mean().dropna()
    shares = ", ".join(f"{name} {share:.0%}" for name, share in means.items())
    note = (
        "Unlike in the papers, a perturbation is eased in (ease_in). Its mean share of the full "
        f"size was: {shares}."
    )
    return [note] if shares else []


def _noise_note(run: RunData) -> list[str]:
    noisy = ", ".join(
        f"{each.name} ({share})"
        for each in run.manifest.defenders
        if (share := each.settings.get(LABEL_NOISE))
    )
    note = f"Trained on noisy labels (label_noise): {noisy}. Each noise has ranks of its own."
    return [note] if noisy else []


def _two_classes_note(run: RunData) -> list[str]:
    note = "With two classes, SENT's negative loss is cross-entropy, so only its refining acts."
    parts = (
        part
        for each in run.manifest.defenders
        for part in (each.settings, *each.settings.get("with", ()))
    )
    has_sent = any("negative_epochs" in part for part in parts)
    return [note] if has_sent and len(run.task.classes) == 2 else []


def _sweep_note(run: RunData) -> list[str]:
    note = 'A value chosen here is tuned on the test split. Tune with data.split = "validation".'
    if run.is_tuning:
        return []
    sweeps = (defender.sweep for defender in run.manifest.defenders)
    return [note] if any(sweep and sweep.values.keys() - {LABEL_NOISE} for sweep in sweeps) else []


def _limit_notes(run: RunData) -> list[str]:
    left_out = [
        title for name, title in run.attack_titles.items() if name not in run.worst_case_attacks
    ]
    note = f"The worst case leaves out {', '.join(left_out)}, which keeps to no limits."
    exact = [
        f"{attack.title} tries every text of its set, so for a steady model its Aua% is exact: "
        f"{_search_space(attack.settings)}. The preset's other limits do not apply to it."
        for attack in run.manifest.attacks
        if attack.is_exhaustive
    ]
    used = {attack.settings.get("scope") for attack in run.manifest.attacks}
    known = run.task.metrics.scope_notes
    scopes = [f'The scope "{name}" {text}.' for name, text in known.items() if name in used]
    if protection := run.task.protection:
        named = [*protection.get("protect", ()), *filter(None, [protection.get("protect_pattern")])]
        named += ["addresses and numbers"] * ("protect_addresses" in protection)
        scopes.append(f"Protected from edits: {', '.join(named)}.")
    return ([note] if left_out else []) + scopes + exact + _strict_note(run)


def _search_space(settings: dict[str, Any]) -> str:
    radius = settings["radius"]
    if settings["edits"] == "names":
        entities = "1 entity" if radius == 1 else f"{radius} entities"
        return f"up to {entities} replaced by one of {settings['max_candidates']} names of its type"
    if settings["edits"] == "neighbours":
        return (
            f"up to {plural(radius, 'word')} replaced by one of the first "
            f"{settings['max_candidates']} neighbours, stop words aside"
        )
    return f"up to {plural(radius, 'edit')} of a character ({' or '.join(settings['operations'])})"


def _strict_note(run: RunData) -> list[str]:
    if run.manifest.config["threat"]["preset"] != "strict":
        return []
    words = "a shared WordNet sense, in place of the word cosine, which needs word vectors"
    resources = run.manifest.config["resources"]
    if resources["set"] == "reference" or resources.get("neighbours") == "counter-fitted":
        words = "a word cosine of 0.9"
    return [
        "The strict preset checked a sentence cosine of 0.98 between the texts before and after "
        f"each edit, and for synonym swaps {words}. Its grammar check, which needs LanguageTool, "
        "was not available."
    ]


def _resource_note(run: RunData) -> str:
    resources = run.manifest.resources
    parts = "; ".join(f"{role}: {name}" for role, name in resources.names.items())
    if resources.set == "portable":
        return f"Portable resources differ from the papers', so levels do not compare ({parts})."
    return f"Reference resources ({parts})."


def _flag_notes(results: ResultsTable) -> Iterator[str]:
    """For each flag, where it was raised and what it means."""
    titles = results.run.titles_with_worst_case("the worst case")
    for name, flag in results.flags.items():
        if name == "reconstruction":  # the defender's note already explains it
            continue
        flagged = [row for row in results.rows if name in row["flags"].split(";")]
        under_attacks = {row["defender"] for row in flagged if row["attack"] != WORST_CASE}
        places: dict[str, list[str]] = defaultdict(list)  # by their note
        for row in flagged:
            defender, title = row["defender"], titles[row["attack"]]
            is_repeat = row["attack"] == WORST_CASE and defender in under_attacks
            if (is_repeat and name != "floor") or (
                name == "incomplete" and "crashed" in row["flags"]
            ):
                continue
            under = "" if flag.of_defender else f" under {title}{_flag_details(name, row, results)}"
            place = title if name in OF_AN_ATTACK else defender + under
            places[results.flag_note(name, defender)].append(place)
        for note, names in places.items():
            cost = " It costs the row its rank." * flag.excludes_from_ranking
            yield f"Flag {name}, on {', '.join(dict.fromkeys(names))}: {note}{cost}"


def _flag_details(flag: str, row: Row, results: ResultsTable) -> str:
    if flag == "no-edits" and row["attack"] != WORST_CASE:
        attack = results.run.manifest.attack(row["attack"])
        if attack.misses_most_words:
            level = " at the word level" if attack.is_suite else ""
            return f"{level} (it has edits for {attack.word_coverage or 0:.0%} of the words)"
    is_counted = "incomplete" not in row["flags"]
    return FLAG_DETAILS.get(flag, "").format_map(row) if is_counted else ""


def error_notes(run: RunData) -> Iterator[str]:
    records = (record for cell in run.manifest.cells for record in run.stored_records(cell))
    causes = Counter(str(record.error)[:200] for record in records if record.outcome == "error")
    for cause, count in causes.most_common(SHOWN_ERRORS):
        yield f"Error in {count:,} of the searches: {cause}"
