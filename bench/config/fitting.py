"""Refuse a defender or an attack that cannot serve the task."""

from typing import Any

from textsiege.bench.errors import UsageError
from textsiege.core.tasks.detection import Detection
from textsiege.core.tasks.tagging import Tagging
from textsiege.defenders.base import OwnNetwork
from textsiege.defenders.composition import predictor_of, why_unfit

from .entries import Entry
from .schema import Config


def check_fit(config: Config) -> None:
    """Where the config names no task, what needs tagging is left until the models are found."""
    for entry in config.defenders:
        _check_threshold(entry, config)
        if config.names_task:
            _check_defender(entry, config)
    for attack in config.attacks if config.names_task else ():
        _check_attack(attack, config)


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
    for kind, method, _ in entry.parts:
        if reason := why_unfit(method, config.task):
            row = "" if kind == entry.name else f' of "{entry.name}"'
            raise UsageError(
                f'the defender "{kind}"{row} cannot serve {config.task.kind}: {reason}.'
            )
    if isinstance(entry.method, OwnNetwork) and config.precision != "float32":
        raise UsageError(f'"{entry.name}" has no copy in {config.precision}. Leave precision out.')


def _check_attack(attack: Entry[Any], config: Config) -> None:
    if not isinstance(config.task, Tagging):
        if attack.scope:
            raise UsageError(f'"{attack.name}" has a scope, which needs task.kind = "tagging".')
        return
    try:
        if attack.method.needs_gradients:
            raise ValueError("it follows the gradient of one class. Choose another")
        config.attack_settings(attack)
    except ValueError as error:
        raise UsageError(f'the attack "{attack.name}" cannot serve tagging: {error}.') from error
