"""Classification data with one positive class, and negatives that set a threshold."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nsmallest

from textsiege.core.errors import UsageError, listed_names
from textsiege.core.examples import Example
from textsiege.core.spans import Spans
from textsiege.core.text import Text, field_of
from textsiege.tasks.classification.data import ClassificationData
from textsiege.tasks.data.classes import is_named
from textsiege.tasks.data.dataset import DataRequest, Dataset
from textsiege.tasks.data.labels import BOOLEANS
from textsiege.tasks.data.table import Row, Warn
from textsiege.tasks.detection.task import Detection

FALSE_POSITIVES = 20  # among the negatives that set a threshold, so that it is not one text's luck
HARMLESS_TEXTS = 100  # among which `padding` chooses
_ENDINGS = (
    "com|net|org|info|biz|edu|gov|app|dev|xyz|top|site|online|shop|mobi|io|co|ly|tv|uk|de|ru|cn"
)
ADDRESS_OR_NUMBER = re.compile(
    rf"""(?:https?://|www\.)\S*[\w/]
    | (?<![\w.+-]) [\w.+-]++ @ [\w-]++ (?:\.[\w-]++)++
    | (?<![\w.-]) (?:[\w-]++\.){{1,8}} (?: [a-z]{{2,}}+ (?=/) | (?:{_ENDINGS})\b ) (?:/\S*[\w/])?
    | \+? \d++ (?:[ ().,:/-]{{1,2}} \d++)*+""",
    re.IGNORECASE | re.VERBOSE,
)


class DetectionData(ClassificationData[Detection]):
    def load(self, request: DataRequest) -> Dataset:
        positive, rate = self.task.positive, self.task.false_positive_rate
        if not request.model_classes and is_named(positive) and positive.lower() not in BOOLEANS:
            request = replace(request, model_classes=[f"not {positive}", positive])  # for 0 and 1
        dataset = super().load(request)
        assert isinstance(dataset.task, Detection)
        flagged = dataset.task.positive_class
        others = nsmallest(HARMLESS_TEXTS, (e for e in dataset.validation if e.label != flagged))
        harmless = tuple(field_of(each.text, dataset.attack_field) for each in others)
        task = replace(dataset.task, harmless=harmless)
        dataset = replace(dataset, task=task)
        if rate is None:
            return dataset
        try:
            negatives = task.answers.for_calibration(dataset.validation)
        except ValueError as error:
            raise UsageError(str(error), code="too-few-negatives") from error
        limit = dataset.max_test and max(dataset.max_test, math.ceil(FALSE_POSITIVES / rate))
        return replace(dataset, calibration=sorted(negatives)[:limit])

    def describe(self, dataset: Dataset) -> list[str]:
        positive = self.task.classes[self.task.positive_class]
        return [*super().describe(dataset), f'Flagged and attacked: "{positive}".']

    def match_outputs(
        self,
        dataset: Dataset,
        outputs: Sequence[str],
        model: str,
        warn: Warn,
        is_multi_label: bool = False,
    ) -> list[int] | None:
        """A detector needs only the output of the positive class."""
        from textsiege.victims.transformer.outputs import ITS_ABSENCE, THE_REST

        task = self.task
        positive = task.classes[task.positive_class]
        names = [name.casefold() for name in outputs]
        if not (is_named(positive) and positive.casefold() in names):
            if not is_multi_label:
                return dataset.classes.columns_of(outputs, model, warn)
            if not any(map(is_named, outputs)):
                raise UsageError(
                    f"{model} has {len(outputs)} labels with no names. Give a function that "
                    f'returns only the probability of "{positive}".',
                    code="unmatched-classes",
                )
            raise UsageError(
                f'{model} has several labels ({listed_names(outputs)}), and "{positive}" is none '
                "of them. Give one as task.positive, and as the data's name for that class.",
                code="unmatched-classes",
            )
        output = names.index(positive.casefold())
        other = ITS_ABSENCE if is_multi_label else THE_REST
        if not is_multi_label and len(outputs) == len(task.classes) == 2:
            other = 1 - output
        columns = [output if n == task.positive_class else other for n in range(len(task.classes))]
        return None if columns == [0, 1] else columns

    def is_target(self, example: Example) -> bool:
        return example.label == self.task.positive_class

    def uses_validation(self, request: DataRequest) -> bool:
        return True

    def needs_train(self, request: DataRequest) -> bool:
        data = request.data
        holds_out = self.task.answers.calibrates and not data.validation
        if holds_out and not (request.trains or data.train or data.source):
            raise UsageError(
                "task.false_positive_rate sets the threshold on negatives outside the test data. "
                "Give them as data.validation.",
                code="too-few-negatives",
            )
        return holds_out or super().needs_train(request)

    def protect(self, row: Row, answer: int, attack_field: int) -> tuple[Text, Spans]:
        text, spans = super().protect(row, answer, attack_field)
        if self.task.protect_addresses and answer == self.task.positive_class:
            matches = ADDRESS_OR_NUMBER.finditer(field_of(row.text, attack_field))
            spans += tuple(sorted({match.span() for match in matches} - set(spans)))
        return text, spans

    def finish(
        self, dataset: Dataset, examples: Mapping[str, list[Example]], request: DataRequest
    ) -> Dataset:
        if not any(map(self.is_target, dataset.test)):
            raise UsageError(
                "no test example has the label of task.positive. Check it, and the data.",
                code="empty-sample",
            )
        return super().finish(dataset, examples, request)
