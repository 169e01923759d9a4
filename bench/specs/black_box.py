"""What functions and servers share: settling how their answers are read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.scores import AmbiguousAnswer, Answer, ContractError, ScoreReader


def unfitted_reader(task: Task, written: Sequence[str]) -> ScoreReader:
    """`written` has each class as the data's rows give it."""
    names = [list(dict.fromkeys(pair)) for pair in zip(task.classes, written, strict=True)]
    return ScoreReader(names, task.answers.positive_class)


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
        decided = (
            (task.answers.decide(np.array(reading.logits(answers[t]))), labels[t]) for t in labels
        )
        return sum(task.answers.is_right(*pair) for pair in decided)

    if right(replace(reader, kind="independent logits")) - right(reader) > len(labels) / 4 > 1:
        raise AmbiguousAnswer(
            "its scores fit the data far better with a sigmoid for each label than with a softmax. "
            'Give it the key `scores`: "independent", or "logits" for the softmax'
        )
