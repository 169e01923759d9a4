"""How a task's files are read, and which examples are attacked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

from textsiege.core.examples import Answer, Example
from textsiege.core.task import Task
from textsiege.tasks.data.config import DataConfig

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class DataRequest:
    """What a run asks of its data."""

    data: DataConfig
    more_train: Sequence[str] = ()  # the files of data.train after the first
    test_sets: Sequence[DataConfig] = ()
    trains: bool = False  # some defender is built by this run
    needs_labels: bool = True  # and one of those cannot be built without training data
    has_label_noise: bool = False
    has_server: bool = False  # so data.max_test has a default
    model_classes: Sequence[str] | None = None  # of the first ready model that names its classes
    emits_tags: bool = False  # some model cannot give entities that overlap or have gaps
    swaps_names: bool = False  # an attack needs the training data's names
    warn: Callable[[str], None] = lambda _: None


@dataclass(frozen=True)
class TaskData(Generic[T]):
    task: T

    @staticmethod
    def recognises(data: DataConfig) -> bool:
        """Whether the source or the file's ending shows that the data is for this task."""
        return False

    def load(self, request: DataRequest) -> Any:
        from textsiege.bench.data import added_rows, dataset, further_sets, linked, max_test, tagged
        from textsiege.bench.data.unused_keys import check_keys
        from textsiege.bench.models.output_matching import two_classes

        noise = [SimpleNamespace(label_noise=request.has_label_noise)]
        config: Any = SimpleNamespace(**vars(request), task=self.task, defenders=noise)
        data, warn = request.data, request.warn
        check_keys(config, warn)
        if self.task.kind == "linking":
            found = linked.load_linked(config, request.trains and request.needs_labels, warn)
        elif self.task.kind == "tagging":
            found = tagged.load_tagged(config, request.emits_tags, warn)
        else:
            names = request.model_classes or two_classes(self.task)
            found = dataset.load_dataset(
                data, request.trains, names, warn, self.task, request.swaps_names
            )
            if request.more_train and request.trains:
                found = added_rows.with_added_rows(found, data, config.more_train, warn)
            for number, test_set in enumerate(request.test_sets):
                found = further_sets.with_test_set(found, test_set, warn, number)
        found = added_rows.with_harvest_caveats(found, warn)
        most = data.max_test or (max_test.default_max_test(found) if request.has_server else None)
        return replace(max_test.with_max_test(found, most), max_test=most)

    def describe(self, dataset: Any) -> list[str]:
        """Lines that show how the data was read, so that a wrong column is seen at once."""
        from textsiege.bench.pipeline.summary import reading_lines

        inputs: Any = SimpleNamespace(dataset=dataset, checkpoints={}, functions={}, deployed={})
        return reading_lines(inputs)

    def match_outputs(
        self,
        dataset: Any,
        outputs: Sequence[str],
        model: str,
        warn: Callable[[str], None],
        is_multi_label: bool = False,
    ) -> list[int] | None:
        """The model's output for each class, or None where they need no reordering."""
        from textsiege.bench.data.tagged import check_types
        from textsiege.bench.models.output_matching import columns_for

        if self.task.kind == "tagging":
            check_types(dataset, outputs, model, warn)
        elif self.task.kind != "linking":
            return columns_for(dataset, outputs, model, warn, is_multi_label)
        return None

    def is_target(self, example: Example) -> bool:
        return self.task.is_target(example)

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        return self.task.is_sampled(example, attack_field)

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        return self.task.for_training(examples)

    def as_row(self, text: str, label: Answer) -> dict[str, Any] | None:
        return self.task.as_row(text, label)
