"""The plan, what a folder already holds of it, and the time that the rest would take."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from textsiege.bench.commands.estimates import Estimator
from textsiege.bench.inputs import Inputs
from textsiege.bench.migrate import reuse_hint
from textsiege.bench.plan import MissingWork, Model, Searches, make_plan
from textsiege.bench.plugins.loading import format_plugin_error
from textsiege.bench.prepare import summary_lines
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.training.jobs import TrainingJob
from textsiege.core.errors import plural
from textsiege.reports.contrasts import comparisons
from textsiege.reports.significance import USUAL_CHANGED_SHARE, USUAL_SEED_SPREAD, smallest_gain
from textsiege.victims.drift import RECHECKED


def dry_run(inputs: Inputs, store: RunFolder, retry_errors: bool) -> Iterator[str]:
    plan, dataset = make_plan(inputs, store), inputs.dataset
    missing = MissingWork(plan, inputs, store, retry_errors)
    yield from summary_lines(inputs)
    yield f"\nRun folder: {store.path}. Device: {inputs.device}."
    yield from _set_sizes(inputs)
    yield from _smallest_gain(inputs)
    if store.has_manifest() and (hint := reuse_hint(store.read_manifest(), plan.manifest)):
        yield hint
    lacking = {cell.key: len(examples) for cell, examples in missing.searches.items()}
    cells_per_attack = Counter(cell.attack for cell in missing.searches)
    fixed = 0.0
    searching = {True: 0.0, False: 0.0}  # by whether the models are fragile
    planned: set[str] = set()
    with TemporaryDirectory() as scratch:
        estimator = Estimator(inputs, Path(scratch))
        for model in plan.models:
            heading = f"{model.defender}, seed {model.seed}"
            wanted = _untrained(model.job, store) if missing.needs_weights(model) else []
            jobs = {job.key: job for job in wanted if job.key not in planned}
            planned |= jobs.keys()
            searches = {c: each for c, each in missing.searches.items() if c.model == model}
            clean_texts = sum(
                len(dataset.test if name is None else dataset.test_sets[name])
                for key, name in model.all_predictions.items()
                if key in missing.predictions
            )
            missing.predictions.difference_update(model.all_predictions)
            if plan.victims[model].is_remote:
                queries = _server_queries(model, clean_texts, searches, inputs)
                yield f"{heading}: {queries}. Its time is not in the estimate."
                continue
            try:
                training = sum(map(estimator.training, jobs.values()))
                fixed += training + estimator.predicting(model, clean_texts)
                if uncertified := missing.certificates.get(model.certificates or ""):
                    fixed += len(uncertified) * estimator.certificate(model)
                for (cell, examples), is_fragile in product(searches.items(), searching):
                    in_victim, outside = estimator.searches(
                        model.defender, cell.settings, examples, is_fragile=is_fragile
                    )
                    # Candidates and sentence vectors are partly shared between defenders.
                    sharing = cells_per_attack[cell.attack] ** 0.5
                    searching[is_fragile] += in_victim + outside / sharing
            except Exception as error:
                cause = format_plugin_error(error)
                yield f"{heading}: would fail, and is not in the estimate: {cause}"
                continue
            if jobs:
                yield f"{heading}: to train, about {_roughly(training)}"
            elif model.job and model.job.key in planned:
                yield f"{heading}: shares a model that is trained above"
            else:
                yield f"{heading}: {'stored' if model.job else 'needs no training'}"
            for cell in (cell for cell in plan.cells if cell.model == model):
                stored = len(dataset.sample) - lacking.get(cell.key, 0)
                yield f"  {cell.attack}: {stored:,} of {len(dataset.sample):,} examples stored"
    yield f"\nTo do: {plural(len(planned), 'training')} and {sum(lacking.values()):,} searches."
    least, most = fixed + searching[True], fixed + searching[False]
    if most:
        yield (
            f"Estimate, in one process: {_roughly(least)} if most attacks succeed, and "
            f"{_roughly(most)} if most fail."
        )


def _set_sizes(inputs: Inputs) -> Iterator[str]:
    targets = inputs.targets(inputs.dataset.sample)
    for entry in inputs.config.attacks:
        attack = inputs.config.attack_settings(entry)
        found = (attack.set_size(target, inputs.resources) for target in targets)
        if sizes := [size for size in found if size is not None]:
            has = "has up to" if attack.scope else "has"
            yield (
                f"{entry.name}: its set {has} {sum(sizes):,} texts for each model, "
                f"{sum(sizes) / len(sizes):,.0f} an example, and {max(sizes):,} for the largest."
            )


def _smallest_gain(inputs: Inputs) -> Iterator[str]:
    entries, seeds = inputs.config.defenders, len(inputs.config.seeds)
    families = comparisons(
        {entry.name: entry.label_noise or 0 for entry in entries},
        {entry.name: entry.against for entry in entries},
    )
    if not (tests := max(sum(family.values()) for family in families)):
        return
    examples = len(inputs.dataset.sample)
    gain, most = smallest_gain(examples, seeds, tests), 100 * USUAL_CHANGED_SHARE
    sizes = f"{plural(examples, 'example')}, {plural(seeds, 'seed')}"
    design = f"With {sizes} and {plural(tests, 'planned comparison')}"
    if gain > most:  # which that share of changes cannot give
        yield f"{design}, even a gain of {most:g} points may well be missed. Raise data.sample."
        return
    spread = f", and seeds differ by {100 * USUAL_SEED_SPREAD:g} point" if seeds > 1 else ""
    yield (
        f"{design}, a gain of about {gain:.1f} points or more is likely to be significant, if "
        f"{most:g}% of the examples change{spread}."
    )


def _server_queries(model: Model, clean_texts: int, searches: Searches, inputs: Inputs) -> str:
    """The most texts that the run may have a server score."""
    queries: float = 2 * RECHECKED + clean_texts
    if clean_texts and model.task.answers.calibrates:
        queries += len(inputs.dataset.calibration)
    for cell, examples in searches.items():
        targets = inputs.targets(examples)
        queries += sum(cell.settings.most_queries(each, inputs.resources) for each in targets)
    limit = inputs.config.defender(model.defender).settings.get("max_queries")
    if limit and limit < queries:
        to_finish = f"; to finish may take {queries:,}" if queries < math.inf else ""
        return f"at most {limit:,} queries, its max_queries{to_finish}"
    if queries == math.inf:
        return "its queries have no bound, unless you set threat.queries_per_word or max_queries"
    return f"at most {queries:,} queries"


def _untrained(job: TrainingJob | None, store: RunFolder) -> list[TrainingJob]:
    if job is None or store.model(job.key).exists() or job.builder.cached(job.key):
        return []
    prerequisites = [earlier for needed in job.needs for earlier in _untrained(needed, store)]
    return prerequisites if job.builder.runs_here else [*prerequisites, job]


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, float(f'{seconds:.1g}')):g} s"
    amount, unit = (seconds / 60, "min") if seconds < 6_000 else (seconds / 3_600, "h")
    return f"{float(f'{amount:.2g}'):g} {unit}"
