"""Refuse a defender or an attack that cannot serve the task."""

from typing import Any

from textsiege.bench.config.entries import Entry
from textsiege.bench.config.schema import (
    Config,
    check_fit,  # noqa  # FORWARD
)
from textsiege.core.errors import UsageError
from textsiege.defenders.base import CustomNetworkDefender
from textsiege.defenders.composition import network_part, predictor_of
from textsiege.defenders.fitness import why_incomplete, why_unfit
from textsiege.tasks.detection.task import Detection


def check_defenders(config: Config) -> None:
    for entry in config.defenders:
        _check_threshold(entry, config)
        if entry.label_noise and not config.task.scores_classes:
            raise UsageError(
                f"label_noise changes classes, and {config.task.kind} has none. Leave it out."
            )
        if config.names_task:
            _check_defender(entry, config)


def _check_threshold(entry: Entry[Any], config: Config) -> None:
    is_detection = isinstance(config.task, Detection)
    if entry.threshold is not None and not is_detection:
        raise UsageError(f'"{entry.name}" has a threshold, which needs task.kind = "detection".')
    if is_detection and (predictor := predictor_of(entry.method)) and predictor.certificate_draws:
        raise UsageError(
            f'"{entry.name}" certifies a majority vote, and a detector has a threshold. Leave '
            "`certify` out."
        )


def _check_defender(entry: Entry[Any], config: Config) -> None:
    for kind, method in entry.parts:
        if (
            getattr(method, "context", False) is True
            and isinstance(method, CustomNetworkDefender)
            and not config.data.text_pair
        ):
            raise UsageError(f'"{entry.name}" reads a context. Name its column as data.text_pair.')
        if reason := why_unfit(method, config.task):
            row = "" if kind == entry.name else f' of "{entry.name}"'
            raise UsageError(
                f'the defender "{kind}"{row} cannot serve {config.task.kind}: {reason}.'
            )
    if reason := why_incomplete(entry.method, config.task):
        raise UsageError(f'the defender "{entry.name}" cannot serve {config.task.kind}: {reason}.')
    if network_part(entry.method) and config.precision != "float32":
        raise UsageError(f'"{entry.name}" has no copy in {config.precision}. Leave precision out.')
