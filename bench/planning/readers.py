"""What functions and servers share at the start: how they are read, and what they can serve."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textsiege.bench.config.schema import Config
from textsiege.bench.data.dataset import Dataset
from textsiege.core.errors import listed_names
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.tasks.detection.task import DEFAULT_THRESHOLD, Detection
from textsiege.victims.answers import AmbiguousAnswer, Answer, ContractError
from textsiege.victims.score_reader import ScoreReader


def reader_for(task: Task, written: Sequence[str]) -> ScoreReader:
    """Not yet fitted to a victim. `written` has each class as the data's rows give it."""
    names = [list(dict.fromkeys(pair)) for pair in zip(task.classes, written, strict=True)]
    return ScoreReader(names, task.positive_class if isinstance(task, Detection) else None)


def readable(read: Callable[[Any], object], replies: Mapping[Text, Any]) -> dict[Text, Any]:
    """A text with no answer costs only its own result, but half of them show a wrong setting."""
    answers, errors = {}, []
    for text, reply in replies.items():
        try:
            read(reply)
        except AmbiguousAnswer:
            raise
        except ContractError as error:
            errors.append(error)
        else:
            answers[text] = reply
    if len(errors) >= len(answers):
        raise errors[0]
    return answers


def check_softmax(reader: ScoreReader, answers: Mapping[Text, Answer], dataset: Dataset) -> None:
    """One-against-the-rest margins look like logits, and a softmax then misses most positives."""
    if reader.kind != "logits" or reader.positive is None:
        return
    task = dataset.task
    labels = {each.text: each.label for each in dataset.test if each.text in answers}

    def right(reading: ScoreReader) -> int:
        decided = ((task.decide(np.array(reading.logits(answers[t]))), labels[t]) for t in labels)
        return sum(task.is_right(*pair) for pair in decided)

    if right(replace(reader, kind="independent logits")) - right(reader) > len(labels) / 4 > 1:
        raise AmbiguousAnswer(
            "its scores fit the data far better with a sigmoid for each label than with a softmax. "
            'Give it the key `scores`: "independent", or "logits" for the softmax'
        )


def why_scores_are_needed(config: Config, defender: str) -> str | None:
    """Why a victim that gives only labels cannot be in this run, if it cannot."""
    needing = [each.name for each in config.attacks if config.attack_settings(each).needs_scores]
    if needing:
        return (
            f"it gives only labels, and {listed_names(needing)} cannot do without scores. Attack "
            'it with "standard", "label-only", "disguise" or "exhaustive"'
        )
    own = config.defender(defender).threshold
    threshold = getattr(config.task, "threshold", None) if own is None else own
    if threshold not in (None, DEFAULT_THRESHOLD):
        return f"it gives only labels, so a threshold of {threshold:g} has no effect. Leave it out"
    if config.task.calibrates and own is None:
        return (
            "it gives only labels, and task.false_positive_rate cannot do without scores. Give "
            "its row threshold = 0.5"
        )
    return None
