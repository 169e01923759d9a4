"""A sixth task, in one folder: a rating is right if it is within `slack` stars of the review's."""

from dataclasses import dataclass

import numpy as np

from textsiege.core.metrics import Ratio, TaskMetrics
from textsiege.core.task import Task, TaskAnswers, part
from textsiege.defenders.task_models import TaskModels
from textsiege.tasks.data.base import TaskData
from textsiege.tasks.data.classes import Classes
from textsiege.victims.transformer.classifier import Classifier

STARS = ["*" * count for count in range(1, 6)]


@dataclass(frozen=True)
class Stars(Task):
    kind = "stars"
    data = part("support.stars:StarsData")
    answers = part("support.stars:StarsAnswers")
    metrics = part("support.stars:StarsMetrics")
    attacks = part("textsiege.attackers.task_attacks:TaskAttacks")
    models = part("support.stars:StarsModels")

    slack: int = 0


class StarsData(TaskData):
    def parse_row(self, cells, data):
        rating, _, text = cells["review"].partition("/5: ")
        return text, "*" * int(rating)

    def find_classes(self, splits, request):
        return Classes(tuple(STARS))


class StarsAnswers(TaskAnswers):
    def decide(self, scores):
        return STARS[scores.argmax()]

    def is_right(self, answer, label):
        return abs(len(answer) - len(label)) <= self.task.slack

    def is_answer(self, value):
        return value in STARS

    def margins(self, logits, label):
        rows = np.asarray(logits)
        right = np.array([self.is_right(each, label) for each in STARS])
        return rows[:, ~right].max(axis=1, initial=-100) - rows[:, right].max(axis=1)


class StarsMetrics(TaskMetrics):
    def counts(self, answer, label):
        return super().counts(answer, label) | {"exact": answer == label}

    def shares(self, totals):
        return super().shares(totals) | {"exact": Ratio(totals["exact"], totals["examples"])}


class StarsClassifier(Classifier):
    def targets(self, labels, batch):
        return super().targets(list(map(STARS.index, labels)), batch)


class StarsModels(TaskModels):
    def networks(self):
        return (StarsClassifier,)
