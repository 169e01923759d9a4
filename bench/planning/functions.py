"""Try the config's functions on a few texts, to learn how to read their answers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.data.tagged import check_types
from textsiege.bench.errors import UsageError
from textsiege.bench.models.loadable import AnsweringModel, FunctionModel
from textsiege.bench.models.output_matching import columns_for
from textsiege.bench.plugins.loading import located_cause
from textsiege.core.tasks.detection import positive_of
from textsiege.core.tasks.tagging import Tagging
from textsiege.defenders.victims.answers import (
    giving_tables,
    names_its_classes,
    refuse_numbered_pairs,
    single_scores,
)
from textsiege.defenders.victims.external import Function
from textsiege.defenders.victims.function import FunctionVictim


def probed_functions(
    config: Config, dataset: Dataset, warn: Callable[[str], None]
) -> dict[str, FunctionModel]:
    probe = _probed if dataset.task.scores_classes else _probed_answering
    entries = (entry for entry in config.defenders if isinstance(entry.method, Function))
    return {entry.name: probe(entry, dataset, warn) for entry in entries}


def _probed_answering(
    entry: Entry[Any], dataset: Dataset, warn: Callable[[str], None]
) -> FunctionModel:
    model = AnsweringModel(entry.plugin or entry.method, dataset.probes, task=dataset.task)
    try:
        victim = model.load("cpu")
        fingerprint = victim.fingerprint()
    except Exception as error:
        raise UsageError(f'defender "{entry.name}": {located_cause(error)}.') from error
    if isinstance(dataset.task, Tagging):
        types = {entity["type"] for answer, _ in fingerprint for entity in answer}
        if not types <= set(dataset.classes.names):  # so few sentences need not show every type
            check_types(dataset, sorted(types), f'"{entry.name}"', warn)
    return replace(
        model, probes=victim.probes, fingerprint=None if victim.unsteady else fingerprint
    )


def _probed(entry: Entry[Any], dataset: Dataset, warn: Callable[[str], None]) -> FunctionModel:
    function: Function = entry.method
    classes = dataset.classes.names
    positive = positive_of(dataset.task)
    try:
        scores = giving_tables(function.scores, function.classes or classes, positive)
        victim = FunctionVictim(
            scores, dataset.probes, randomised=function.randomised, behind=function.behind
        )
        answer = function.scores(list(victim.probes))
        refuse_numbered_pairs(answer)
        logits = victim.logits(victim.probes).round(4)
    except Exception as error:
        raise UsageError(f'defender "{entry.name}": {located_cause(error)}.') from error
    is_chance = positive and single_scores(answer, len(victim.probes)) is not None
    is_in_order = is_chance or names_its_classes(answer)
    unnamed = [f"column {index}" for index in range(victim.classes)]
    outputs = function.classes or (classes if is_in_order else unnamed)
    if len(outputs) != victim.classes:
        raise UsageError(
            f'defender "{entry.name}" has {len(outputs)} classes, but gives '
            f"{victim.classes} scores a text."
        )
    columns = columns_for(dataset, outputs, f'"{entry.name}"', warn)
    if columns and min(columns) < 0:
        raise UsageError(
            f'defender "{entry.name}" has other classes than the data. Return only the probability '
            f'of "{positive}".'
        )
    fingerprint = None if victim.is_random else logits[:, columns or slice(None)].tolist()
    return FunctionModel(
        entry.plugin or function, victim.probes, columns, fingerprint, classes, positive
    )
