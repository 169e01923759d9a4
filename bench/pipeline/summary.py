"""How the data was read and what will be run, said before the work starts."""

from itertools import count
from typing import Any

from textsiege.bench.errors import listed_names
from textsiege.bench.inputs import Inputs
from textsiege.defenders.base import Defender


def reading_lines(inputs: Inputs) -> list[str]:
    dataset, classes = inputs.dataset, inputs.dataset.classes
    mapping = [f"{index} = {name}" for index, name in enumerate(classes.written)]
    lines = [
        f'Attacked column: "{dataset.columns[dataset.attack_field]}". '
        f'Label column: "{dataset.columns[-1]}". Class = label: {listed_names(mapping)}.'
    ]
    given: dict[str, tuple[Any, Any]] = {
        name: (found.classes, found.columns) for name, found in inputs.checkpoints.items()
    }
    for name, function in inputs.functions.items():
        given[name] = (
            getattr(inputs.config.defender(name).method, "classes", None),
            function.columns,
        )
    for name, (outputs, columns) in given.items():
        pairs = [
            f"{label} -> "
            + (f"{outputs[column]} (output {column})" if outputs else f"output {column}")
            for label, column in zip(classes.written, columns or count(), strict=False)
        ]
        lines.append(f"Labels for {name}: {listed_names(pairs)}.")
    return lines


def training_lines(inputs: Inputs) -> list[str]:
    dataset, training = inputs.dataset, inputs.config.model
    own_rates = [
        f"; {entry.name} has its own, {rate:g}"
        for entry in inputs.config.defenders
        if isinstance(entry.method, Defender)
        and (rate := entry.method.rate(training.learning_rate)) != training.learning_rate
    ]
    line = (
        f"Every defender trains on {len(dataset.train):,} examples, and validates on "
        f"{len(dataset.validation):,}: "
        f"epochs {training.epochs}, learning rate {training.learning_rate:g}{''.join(own_rates)}."
    )
    return [line] if dataset.train else []
