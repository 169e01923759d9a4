"""How a task's files are read, and which examples are attacked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textsiege.core.errors import UsageError
from textsiege.core.examples import Answer, Example
from textsiege.core.spans import Spans
from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.tasks.data import loading
from textsiege.tasks.data.classes import Classes
from textsiege.tasks.data.config import DataConfig
from textsiege.tasks.data.dataset import ADDED, TEST_SET, DataRequest, Dataset, Split
from textsiege.tasks.data.protection import protect
from textsiege.tasks.data.sources import ANY_TABLE, FileReader
from textsiege.tasks.data.table import Cells, Row, Table, Warn, is_blank, pick_cells, place_of

MIN_WORDS = 5  # Li et al. (2021) attack only texts of more than four words
T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskData(Generic[T]):
    """A new task overrides `parse_row`, and any other member whose default does not suit it."""

    task: T

    # The keys of [data] that are read, beside those that find the files and size the splits.
    config_keys: ClassVar[tuple[str, ...]] = ()
    # Those of `config_keys` that only some files use, each with what it is for.
    conditional_keys: ClassVar[Mapping[str, str]] = {}
    reader: ClassVar[FileReader] = ANY_TABLE
    # Whether a ready model's training data is read too, where the config names it.
    reads_model_train: ClassVar[bool] = False
    nothing_tested: ClassVar[str] = "no test example is left. Check the data and [task]."

    # What a run calls.

    @staticmethod
    def recognises(data: DataConfig) -> bool:
        """Whether the source or the file's ending shows that the data is for this task."""
        return False

    def load(self, request: DataRequest) -> Dataset:
        """Read and check every split, and draw the sample."""
        return loading.load_dataset(self.task, request)

    def describe(self, dataset: Dataset) -> list[str]:
        """Lines that show how the data was read, so that a wrong column is seen at once."""
        first = dataset.test[0]
        return [f"First example: {first.text!r:.200} -> {self.task.answers.show(first.label)}"]

    def match_outputs(
        self,
        dataset: Dataset,
        outputs: Sequence[str],
        model: str,
        warn: Warn,
        is_multi_label: bool = False,
    ) -> list[int] | None:
        """The model's output for each class, or None where they need no reordering."""
        return dataset.classes.columns_of(outputs, model, warn) if dataset.classes.names else None

    def is_tested(self, example: Example) -> bool:
        return True

    def is_target(self, example: Example) -> bool:
        """Whether an attacker would want this example answered wrongly."""
        return True

    def is_sampled(self, example: Example, attack_field: int) -> bool:
        """Whether a target may be drawn into the sample that is attacked."""
        return True

    def for_training(self, examples: Sequence[Example]) -> list[Example]:
        """The training split, as a defender may see it."""
        return list(examples)

    def training_rows(
        self, dataset: Dataset, data: DataConfig, more_train: Sequence[str]
    ) -> Iterator[tuple[Example, Row]]:
        """Each row of the training files, read again, with the example that it gives."""
        return loading.reread_training_rows(dataset, DataRequest(data, more_train))

    def as_row(self, text: str, label: Answer) -> dict[str, Any] | None:
        """A success as a row of training data, if that is not a text and a class's name."""
        return None

    # The steps of `load`, in order.

    def needs_train(self, request: DataRequest) -> bool:
        return request.trains

    def uses_validation(self, request: DataRequest) -> bool:
        return request.trains or request.data.split == "validation"

    def parse_row(self, cells: Cells, data: DataConfig) -> tuple[Text, Answer]:
        """A row's text and answer. A KeyError or ValueError is reported with the row."""
        return str(cells[data.text or "text"]), cells[data.label or "label"]

    def read_split(self, tables: list[Table], request: DataRequest, extra: Sequence[str]) -> Split:
        """The rows of a split's shards. Each keeps its cells in the `extra` columns."""
        data = request.data
        split = Split([], [data.text or "text", data.label or "label"])
        for table in tables:
            for position, cells in table.rows:
                place = place_of(table.origin, position)
                try:
                    text, answer = self.parse_row(cells, data)
                except (KeyError, ValueError) as error:
                    cause = f"it has no column {error}" if isinstance(error, KeyError) else error
                    raise UsageError(f"{place}: {cause}. Correct it.", code="bad-row") from error
                if is_blank(text) or is_blank(answer):
                    split.left_out["lacked a text or a label"] += 1
                else:
                    kept = pick_cells(cells, extra, place)
                    split.rows.append(Row(table.origin, position, text, answer, kept))
        return split

    def attack_field(self, data: DataConfig, text: Text) -> int:
        """Which text of a pair is edited. `text` is that of a test row."""
        if data.attack_field == "text_pair":
            message = f"data.attack_field has no effect on {self.task.kind}. Leave it out."
            raise UsageError(message, code="unused-key")
        return 0

    def find_classes(self, splits: Mapping[str, Split], request: DataRequest) -> Classes:
        """The classes, from the splits by role. The further test sets are not among them."""
        return Classes(())

    def answers(self, split: Split, dataset: Dataset, request: DataRequest) -> list[Answer]:
        """The right answer for each row. The dataset has its classes, but may have no examples."""
        return [row.label for row in split.rows]

    def task_for(self, role: str) -> Task:
        """The task whose protected spans the examples of such a split get."""
        return self.task.in_training if role in (ADDED, TEST_SET) else self.task

    def protect(self, row: Row, answer: Answer, attack_field: int) -> tuple[Text, Spans]:
        """The text as the victim is given it, and what no attack may edit."""
        return protect(row, attack_field, self.task)

    @property
    def warns_of_leaks(self) -> bool:
        """Whether it is a fault for a test text to be a training text too."""
        return True

    def finish(
        self, dataset: Dataset, examples: Mapping[str, list[Example]], request: DataRequest
    ) -> Dataset:
        """Last checks and additions before the sample is drawn. `examples` has each whole split."""
        return dataset
