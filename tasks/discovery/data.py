"""Classification data whose new classes are hidden in training, and alone are tested."""

from collections.abc import Sequence

from textsiege.core.examples import Example
from textsiege.tasks.classification.data import ClassificationData
from textsiege.tasks.discovery.task import HIDDEN, Discovery


class DiscoveryData(ClassificationData[Discovery]):
    nothing_tested = "no test example is of a new class. Check task.known or task.new."

    def is_tested(self, example: Example) -> bool:
        return example.label in self.task.new_classes

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        return [each._replace(label=HIDDEN) if self.is_tested(each) else each for each in examples]
