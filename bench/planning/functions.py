"""Try the config's functions on a few texts, to learn how to read their answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import Config
from textsiege.bench.data.dataset import Dataset
from textsiege.bench.data.tagged import check_types
from textsiege.bench.models.drift import DriftCheck, canaries
from textsiege.bench.models.loadable import FunctionModel
from textsiege.bench.models.output_matching import columns_for
from textsiege.bench.planning.readers import check_softmax, readable, reader_for
from textsiege.bench.planning.stored_answers import CHANGED, StoredAnswers
from textsiege.bench.plugins.loading import located_cause
from textsiege.core.errors import UsageError
from textsiege.core.hashing import stable_hash
from textsiege.core.text import Text
from textsiege.defenders.model.outputs import check_outputs, is_multi_label
from textsiege.tasks.tagging.task import Tagging
from textsiege.victims.answers import Answer, plain_answers, refuse_numbered_pairs
from textsiege.victims.external import Function
from textsiege.victims.function import answerable

Warn = Callable[[str], None]


def probed_functions(
    config: Config, dataset: Dataset, answers: StoredAnswers, warn: Warn
) -> dict[str, FunctionModel]:
    """Rows of one function, such as those of a sweep over its threshold, share a model."""
    by_address: dict[str, FunctionModel] = {}
    models = {}
    for entry in config.defenders:
        if not isinstance(entry.method, Function):
            continue
        address = stable_hash(entry.code_key, entry.method.settings, dataset.task.classes)
        try:
            if address not in by_address:
                model = _probed(entry, dataset, warn)
                by_address[address] = _with_answers(model, entry, address, dataset, answers, warn)
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f'defender "{entry.name}": {located_cause(error)}.') from error
        models[entry.name] = by_address[address]
    return models


def answers_to(function: Function, probes: Sequence[Text]) -> dict[Text, Answer]:
    answers = answerable(lambda texts: plain_answers(function.call(texts), 1), probes)
    refuse_numbered_pairs(function.call(list(answers)))
    return answers


def _probed(entry: Entry[Any], dataset: Dataset, warn: Warn) -> FunctionModel:
    function: Function = entry.method
    name = f'"{entry.name}"'
    model = FunctionModel(entry.plugin or function, dataset.task, dataset.probes)
    if dataset.task.scores_classes:
        model = _with_reader(model, function, dataset, name, warn)
    elif function.settings.scores or function.settings.negatives:
        raise UsageError(f"defender {name}: `scores` and `negatives` need a task with classes.")
    victim = model.load("cpu")
    probes = list(victim.probes or dataset.probes)
    observed = dict(
        zip(
            probes,
            map(DriftCheck.of(victim, dataset.task).observed, victim.logits(probes)),
            strict=True,
        )
    )
    if isinstance(dataset.task, Tagging):
        types = {entity["type"] for answer, _ in observed.values() for entity in answer}
        if function.behind:
            check_types(dataset, function.behind.classes, name, warn)
        elif not types <= set(dataset.classes.names):  # so few sentences need not show every type
            check_types(dataset, sorted(types), name, warn)
    is_steady = not (victim.unsteady or function.behind)
    return replace(model, probes=probes, observed=observed if is_steady else {})


def _with_reader(
    model: FunctionModel, function: Function, dataset: Dataset, name: str, warn: Warn
) -> FunctionModel:
    reader = replace(reader_for(dataset.task, dataset.classes.written), outputs=function.classes)
    if classifier := function.behind:
        has_labels = is_multi_label(classifier.model.config)
        classifier.columns = columns_for(dataset, classifier.classes, name, warn, has_labels)
        return replace(model, reader=replace(reader, columns=classifier.columns))
    if function.config:
        check_outputs(function.config, reader.positive is not None)
    answers = answers_to(function, dataset.probes)
    reader = reader.fitted(list(answers.values()), function.settings)
    if function.settings.negatives and reader.positive is None:
        raise UsageError(f'defender {name}: `negatives` needs task.kind = "detection".')
    first = next(iter(answers.values()))
    if function.classes or not reader.names_its_classes(first):
        width = reader.width or len(function.classes or reader.names)
        outputs = function.classes or [f"column {index}" for index in range(width)]
        if len(outputs) != width:
            raise UsageError(
                f"defender {name} has {len(outputs)} classes, but gives {width} scores a text."
            )
        has_labels = "independent" in reader.kind and width != len(reader.names)
        reader = replace(reader, columns=columns_for(dataset, outputs, name, warn, has_labels))
    answers = readable(reader.logits, answers)
    if not function.settings.scores:
        check_softmax(reader, answers, dataset)
    reading = reader.reading(next(iter(answers.values())))
    return replace(model, probes=list(answers), reader=reader, reading=reading)


def _with_answers(
    model: FunctionModel,
    entry: Entry[Any],
    address: str,
    dataset: Dataset,
    answers: StoredAnswers,
    warn: Warn,
) -> FunctionModel:
    """The model with its file of answers: a stored one that still holds, or else a new one."""
    version = entry.method.settings.version
    store = answers.store_for(address, version) if entry.plugin else answers.new_store(address)
    if store.spread(1):
        drift = replace(model, answers=store.path).drift(dataset, answers.successes(store))
        if drift == "same" or (drift == "varies" and version):
            return replace(model, answers=store.path)
        warn(f'defender "{entry.name}": {CHANGED}')
        store = answers.new_store(address)
    if answers.asks and not entry.method.behind:
        store.add(DriftCheck.of(model.load("cpu"), dataset.task).observe(canaries(model.probes)))
    return replace(model, answers=store.path)
