"""The plan, what a folder already holds of it, and the time that the rest would take."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from textsiege.attackers.settings import (
    CascadeSettings,
    ExhaustiveSettings,
    SearchSettings,
    Settings,
    TransferSettings,
    TyposSettings,
)
from textsiege.bench.inputs import Inputs
from textsiege.bench.models.deployed import RECHECKED, ServedModel
from textsiege.bench.pipeline.attack_stage import unattacked
from textsiege.bench.pipeline.certificates import uncertified
from textsiege.bench.pipeline.summary import reading_lines, training_lines
from textsiege.bench.pipeline.testing_stage import lacks_predictions
from textsiege.bench.planning.plan import make_plan
from textsiege.bench.planning.set_sizes import set_sizes
from textsiege.bench.plugins.loading import located_cause
from textsiege.bench.store.folder import RunFolder
from textsiege.bench.tools.estimates import Estimator
from textsiege.bench.training.jobs import TrainingJob
from textsiege.bench.training.timing import SHARE_IF_FRAGILE
from textsiege.core.errors import plural
from textsiege.core.examples import Example
from textsiege.core.text import field_of


def dry_run(inputs: Inputs, store: RunFolder, retry_errors: bool) -> Iterator[str]:
    plan = make_plan(inputs, store)
    sample = inputs.dataset.sample
    missing = unattacked(plan.cells, sample, store, retry_errors)
    yield from reading_lines(inputs) + training_lines(inputs)
    yield f"\nRun folder: {store.path}. Device: {inputs.device}."
    yield from _set_lines(inputs)
    lacking = {cell.key: len(examples) for cell, examples in missing.items()}
    fixed = searching = 0.0
    planned: set[str] = set()
    tested: set[str] = set()
    cells_per_attack = Counter(cell.attack for cell in missing)
    with TemporaryDirectory() as scratch:
        estimator = Estimator(inputs, Path(scratch))
        for model in plan.models:
            cells = [cell for cell in plan.cells if cell.model == model]
            untested = {
                key: inputs.dataset.test if name is None else inputs.dataset.test_sets[name]
                for key, name in model.all_predictions.items()
                if lacks_predictions(key, inputs.dataset.task, store, retry_errors)
                and key not in tested
            }
            tested |= untested.keys()
            to_certify = len(uncertified(model, sample, store))
            wanted = untested or to_certify or any(cell in missing for cell in cells)
            lacked = {job.key: job for job in _untrained(model.job, store) if wanted}
            jobs = [job for key, job in lacked.items() if key not in planned]
            planned |= {job.key for job in jobs}
            heading = f"{model.defender}, seed {model.seed}"
            if isinstance(served := inputs.deployed.get(model.defender), ServedModel):
                queries: float = 2 * RECHECKED + sum(map(len, untested.values()))
                if untested and model.task.calibrates:
                    queries += len(inputs.dataset.calibration)
                for cell in filter(missing.__contains__, cells):
                    queries += most_queries(cell.settings, missing[cell], inputs)
                most_paid = queries_text(queries, served.max_queries)
                yield f"{heading}: {most_paid}. Its time is not in the estimate."
                continue
            try:
                training = sum(map(estimator.training, jobs))
                certifying = to_certify * estimator.certificate(model) if to_certify else 0
                fixed += training + certifying
                if texts := sum(map(len, untested.values())):
                    fixed += estimator.testing(model) * texts / len(inputs.dataset.test)
                for cell in filter(missing.__contains__, cells):
                    in_victim, outside = estimator.failing_searches(
                        cell.model.defender, cell.settings, missing[cell]
                    )
                    # Candidates and sentence vectors are partly shared between defenders.
                    searching += in_victim + outside / cells_per_attack[cell.attack] ** 0.5
            except Exception as error:
                yield f"{heading}: would fail, and is not in the estimate: {located_cause(error)}"
                continue
            if jobs:
                yield f"{heading}: to train, about {_roughly(training)}"
            elif model.job and model.job.key in planned:
                yield f"{heading}: shares a model that is trained above"
            else:
                yield f"{heading}: {'stored' if model.job else 'needs no training'}"
            for cell in cells:
                stored = len(sample) - lacking.get(cell.key, 0)
                yield f"  {cell.attack}: {stored:,} of {len(sample):,} examples stored"
    searches = sum(map(len, missing.values()))
    yield f"\nTo do: {plural(len(planned), 'training')} and {searches:,} searches."
    if fixed or searching:
        least = fixed + SHARE_IF_FRAGILE * searching
        most = fixed + searching
        yield (
            f"Estimate, in one process: {_roughly(least)} if most attacks succeed, and "
            f"{_roughly(most)} if most fail."
        )


def _set_lines(inputs: Inputs) -> Iterator[str]:
    for attack in inputs.config.attacks:
        settings = inputs.config.attack_settings(attack)
        if isinstance(settings, ExhaustiveSettings):
            sizes = list(set_sizes(settings, inputs.dataset.sample, inputs))
            has = "has up to" if settings.scope else "has"
            yield (
                f"{attack.name}: its set {has} {sum(sizes):,} texts for each model, "
                f"{sum(sizes) / len(sizes):,.0f} an example, and {max(sizes):,} for the largest."
            )


def _untrained(job: TrainingJob | None, store: RunFolder) -> list[TrainingJob]:
    if job is None or store.model(job.key).exists() or job.maker.cached(job.key):
        return []
    prerequisites = [earlier for needed in job.needs for earlier in _untrained(needed, store)]
    return prerequisites if job.maker.runs_here else [*prerequisites, job]


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, float(f'{seconds:.1g}')):g} s"
    amount, unit = (seconds / 60, "min") if seconds < 6_000 else (seconds / 3_600, "h")
    return f"{float(f'{amount:.2g}'):g} {unit}"


def most_queries(settings: Settings, examples: Sequence[Example], inputs: Inputs) -> float:
    """Of the edited texts. The clean ones are among the test split's."""
    from textsiege.attackers.adapter.text import words_of

    match settings:
        case CascadeSettings(stages):
            return sum(most_queries(stage, examples, inputs) for _, stage in stages)
        case ExhaustiveSettings():
            return sum(set_sizes(settings, examples, inputs))
        case SearchSettings():
            texts = (field_of(example.text, inputs.dataset.attack_field) for example in examples)
            return sum(settings.query_budget(len(words_of(text))) for text in texts)
        case TransferSettings(stages):
            return len(stages) * len(examples)
        case TyposSettings(rates):
            return len(rates) * len(examples)
    return 0


def queries_text(queries: float, max_queries: int | None) -> str:
    if queries == math.inf:
        bound = "its queries have no bound, unless you set threat.queries_per_word or max_queries"
        return f"at most {max_queries:,} queries, its max_queries" if max_queries else bound
    if max_queries and max_queries < queries:
        return f"at most {max_queries:,} queries, its max_queries; to finish may take {queries:,}"
    return f"at most {queries:,} queries"
