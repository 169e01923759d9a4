"""How the data was read and what will be run, said before the work starts."""

from itertools import count
from typing import Any

from textsiege.bench.data.tagged import first_sentences
from textsiege.bench.inputs import Inputs
from textsiege.core.errors import listed_names
from textsiege.defenders.base import Defender
from textsiege.tasks.detection.task import positive_of
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.tagging.task import Tagging


def reading_lines(inputs: Inputs) -> list[str]:
    dataset = inputs.dataset
    classes = dataset.classes
    if isinstance(task := dataset.task, Linking) and task.knowledge:
        entries = task.knowledge.entries
        kinds = ("acronyms", "long forms") if task.knowledge.of_acronyms else ("entries", "names")
        return [
            f"Task: linking, to {len(entries):,} {kinds[0]} with "
            f"{sum(map(len, entries.values())):,} {kinds[1]}."
        ]
    if isinstance(task, Tagging):
        entities = sum(len(example.label) for example in dataset.test)
        return [
            f"Task: tagging. The test split has {len(dataset.test):,} sentences and {entities:,} "
            f"entities. Types: {listed_names(classes.names)}.",
            *first_sentences(dataset),
        ]
    mapping = [f"{index} = {name}" for index, name in enumerate(classes.shown)]
    lines = [
        f'Attacked column: "{dataset.columns[dataset.attack_field]}". '
        f'Label column: "{dataset.columns[-1]}". Class = label: {listed_names(mapping)}.'
    ]
    outputs_and_columns: dict[str, tuple[Any, Any]] = {
        name: (checkpoint.classes, checkpoint.columns)
        for name, checkpoint in inputs.checkpoints.items()
    }
    for name, function in inputs.functions.items():
        if (reader := function.reader) and (reader.outputs or reader.width):
            outputs_and_columns[name] = reader.outputs, reader.columns
    for name, (outputs, columns) in outputs_and_columns.items():
        pairs = [
            f"{label} -> {_output_text(column, outputs)}"
            for label, column in zip(classes.shown, columns or count(), strict=False)
        ]
        lines.append(f"Labels for {name}: {listed_names(pairs)}.")
    readings = {name: each.reading for name, each in (inputs.functions | inputs.deployed).items()}
    lines += [f"{name}: {reading}." for name, reading in readings.items() if reading]
    if task.protection:
        spans = sum(len(example.spans) for example in dataset.sample)
        lines.append(f"Protected: {spans:,} spans in the sample's {len(dataset.sample):,} texts.")
    if positive := positive_of(dataset.task):
        lines.append(f'Flagged and attacked: "{positive}".')
    return lines


def _output_text(column: int, outputs: list[str] | None) -> str:
    if column < 0:
        return "anything else"
    return f"{outputs[column]} (output {column})" if outputs else f"output {column}"


def training_lines(inputs: Inputs) -> list[str]:
    dataset = inputs.dataset
    training = inputs.config.model
    own_paces = []
    for entry in inputs.config.defenders:
        if isinstance(entry.method, Defender):
            rate = entry.method.own_rate(training.learning_rate)
            if rate != training.learning_rate:
                own_paces.append(f"; {entry.name} has its own, {rate:g}")
            if epochs := getattr(entry.method, "epochs", None):
                own_paces.append(f"; {entry.name} has epochs {epochs}")
    line = (
        f"Every defender trains on {len(dataset.train):,} examples, and validates on "
        f"{len(dataset.validation):,}: "
        f"epochs {training.epochs}, learning rate {training.learning_rate:g}{''.join(own_paces)}."
    )
    return [line] if dataset.train else []
