"""The result of one attack on one example, and a model's answer to one clean text."""

from typing import Annotated, Literal, NamedTuple, Self, cast, get_args

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from textsiege.core.examples import Answer
from textsiege.core.spans import Spans
from textsiege.core.text import Text

Count = Annotated[int, Meta(ge=0, le=10**12)]
Outcome = Literal["skipped", "success", "failed", "error"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Edit(NamedTuple):
    position: int  # of the word, in the text as the earlier edits left it
    old: str
    new: str


class Stage(Struct, frozen=True):
    """The result of one stage of a suite."""

    stage: str
    level: str
    search: str
    outcome: Outcome
    queries: Count = 0
    prediction: Answer = None
    adversarial: str | None = None
    edits: tuple[Edit, ...] = ()
    similarity: float | None = None
    meaning_kept: float | None = None
    adversarial_label: Answer = None
    adversarial_spans: Spans | None = None


class Record(Struct, frozen=True):
    """The result of one attack on one example. docs/run-folder.md describes each field."""

    # The attack fills in these.
    outcome: Outcome
    prediction: Answer  # None after an error
    queries: Count
    words: Count
    adversarial: str | None = None
    queries_to_success: Count | None = None  # a budget of this many would have been enough
    edits: tuple[Edit, ...] = ()
    similarity: float | None = None  # the cosine of the whole adversarial text to the original
    meaning_kept: float | None = None  # the estimated chance that people would say so
    budget_exhausted: bool = False
    unconfirmed: bool = False  # the search claimed a success that did not hold when scored again
    error: str | None = None
    rough: bool = False  # found by a search in low precision
    no_candidates: bool = False  # the attack had no edit to try, so a failure shows nothing
    dropped_by: str | None = None  # then, the limit that dropped most edits, if any were made
    window: Count | None = None  # how many characters were searched, if not all
    candidates: Count | None = None  # the queries that were edits, and not probes or rankings
    draws: Count | None = None  # of a random victim, in each query of the search
    stage: str | None = None  # of a suite or a transfer: the attack that made the text
    stages: tuple[Stage, ...] = ()  # of a suite: each stage that ran
    adversarial_label: Answer = None  # where edits can move the right answer
    adversarial_spans: Spans | None = None  # where the protected spans have moved to
    by_rate: tuple[Answer, ...] = ()  # of typos: the prediction at each rate

    # The run adds these before it stores the record.
    cell: str = ""
    defender: str = ""
    attack: str = ""
    seed: int = 0
    example: str = ""
    example_seed: int = 0
    text: str | None = None  # None once the texts are removed
    text_pair: str | None = None
    label: Answer = None
    spans: Spans = ()
    marked: str | None = None  # `text` with its markers, if the victim is shown any
    adversarial_links: dict[str, str] | None = None  # the id of each name in `adversarial`
    names: dict[str, str] = {}  # of the entries that `label` and `prediction` give by id
    score: float | None = None  # of `adversarial`, if the task applies a threshold to one

    # Added on reading, from an audit's labels: whether each of `successes` keeps its true class.
    valid: tuple[bool | None, ...] | None = None

    @property
    def victim_text(self) -> Text:
        """The original, as the victim was given it."""
        text = self.text if self.marked is None else self.marked
        assert text is not None
        return text if self.text_pair is None else (text, self.text_pair)

    @property
    def clean_answer(self) -> Answer:
        """The answer to the original. A success does not store it, but had it right."""
        return self.label if self.outcome == "success" else self.prediction

    @property
    def final_label(self) -> Answer:
        """The right answer to the text that `prediction` is for."""
        return self.label if self.adversarial_label is None else self.adversarial_label

    @property
    def successes(self) -> list[Self]:
        """Each success as a full record. A suite can have one at each level."""
        if not self.stages:
            return [self] if self.outcome == "success" else []
        stages = (asdict(stage) for stage in self.stages if stage.outcome == "success")
        return [
            replace(self, **{name: stage[name] for name in stage if hasattr(self, name)})
            for stage in stages
        ]

    def withstands(self, budget: int | None = None) -> bool:
        """Whether the attack failed, counting only successes that change at most `budget` words."""
        if self.outcome != "success" or budget is None:
            return self.outcome == "failed"
        if any(stage.outcome == "error" for stage in self.stages):
            return False
        return all(len(success.edits) > budget for success in self.successes)

    def without_texts(self) -> Self:
        """A copy that is safe to publish. Of its edits, only the number is left."""
        stages = (
            replace(stage, adversarial=None, edits=hidden_edits(len(stage.edits)))
            for stage in self.stages
        )
        return replace(
            self,
            **dict.fromkeys(("text", "text_pair", "marked", "adversarial", "adversarial_links")),
            edits=hidden_edits(len(self.edits)),
            names={},
            stages=tuple(stages),
            error=error_type(self.error),
        )


class Prediction(Struct, frozen=True):
    """A model's answer to one clean text."""

    example: str
    label: Answer
    prediction: Answer  # None after an error
    logits: list[float] | None = None  # None after an error, and in a result file
    score: float | None = None  # if the task applies a threshold to one
    counts: dict[str, int] | None = None  # for the metrics that need the text or the scores
    error: str | None = None


def hidden_edits(count: int) -> tuple[Edit, ...]:
    """A stand-in for removed edits, of which only `len` may be used."""
    return cast(tuple[Edit, ...], range(count))


def error_type(message: str | None) -> str | None:
    """The start of "ValueError: ...", since the rest may quote a text."""
    return None if message is None else message.partition(":")[0]
