"""A victim made of any function from texts to scores."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import torch

from textsiege.core.errors import VictimUnavailable
from textsiege.core.task import Scores, Task
from textsiege.core.text import Text
from textsiege.core.truncation import TruncationWindow
from textsiege.core.victim import Draw, Victim
from textsiege.victims.scores import (
    ROUNDED_SUM,
    SMALLEST_PROBABILITY,
    AmbiguousAnswer,
    ContractError,
)
from textsiege.victims.seeding import preserve_random_state, seed_all
from textsiege.victims.transformer.batching import score_with_cache
from textsiege.victims.transformer.classifier import Classifier

TEXTS_AT_ONCE = 256


def checked_scores(answer: Any, texts: int, classes: int | None = None) -> np.ndarray:
    if isinstance(answer, torch.Tensor):
        answer = answer.detach().cpu().double()
    wanted = (
        "probabilities or logits, with one row for each text and one column for each class: "
        f"({texts}, {classes or 'classes'})"
    )
    try:
        scores = np.array(answer, dtype=float)
    except (TypeError, ValueError) as error:
        received = f"a {type(answer).__name__} that is no table of numbers, as labels are not"
        raise ContractError(f"it gave {received}. Give {wanted}") from error
    if scores.ndim != 2 or len(scores) != texts or scores.shape[1] != (classes or scores.shape[1]):
        received = "None" if answer is None else f"scores of shape {scores.shape}"
        raise ContractError(f"it gave {received}. Give {wanted}")
    # The logarithm of a probability of 0 is a fair score.
    if not np.isfinite(scores.max(axis=1)).all():
        raise FloatingPointError("it gave scores that are not finite")
    return np.where(np.isneginf(scores), np.log(SMALLEST_PROBABILITY), scores)


def seed_of_text(text: Text) -> int:
    return zlib.crc32(repr(text).encode())


def answerable(function: Callable[[list[Text]], Any], texts: Sequence[Text]) -> dict[Text, Any]:
    """What the function gives for each text that raises no error. If all do, raise the first."""
    answers, errors = {}, []
    for text in texts:
        try:
            [answers[text]] = function([text])
        except (AmbiguousAnswer, VictimUnavailable):
            raise
        except Exception as error:
            errors.append(error)
    if not answers:
        raise errors[0]
    return answers


class FunctionVictim(Victim):
    """A function from texts to their logits, as a victim. It is tried on the `probes`.

    `behind` is the model whose own `logits` the function is, if it is one.
    """

    def __init__(
        self,
        function: Callable[[list[Text]], Any],
        probes: Sequence[Text],
        randomised: bool = False,
        behind: Victim | None = None,
    ) -> None:
        self._function = function
        self._behind = behind or Victim()
        self.probes = list(probes)
        self._declared = randomised
        self.nondeterministic = "random" if randomised else _nondeterminism(self)
        self.is_random = self.nondeterministic == "random"

    @property
    def read_words(self) -> int | None:
        return self._behind.read_words

    @property
    def truncation(self) -> TruncationWindow | None:
        return self._behind.truncation

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        return self._behind.gains(text, others, label)

    def drawn(self, draws: Sequence[Draw]) -> np.ndarray:
        """One run for each (text, seed, _), with the global generators seeded for it alone."""
        if not self._declared:  # its generator may be its own, so seeds would buy nothing
            return self._in_batches([text for text, _, _ in draws])
        rows = []
        with preserve_random_state():
            for text, seed, _ in draws:
                seed_all(seed)
                rows.append(self._logits([text])[0])
        return np.stack(rows)

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        if self.is_random:
            return self.drawn([Draw(text, seed_of_text(text), True) for text in texts])
        return score_with_cache(texts, self._in_batches, seen)

    def _in_batches(self, texts: Sequence[Text]) -> np.ndarray:
        starts = range(0, len(texts), TEXTS_AT_ONCE)
        batches = (list(texts[start : start + TEXTS_AT_ONCE]) for start in starts)
        return np.concatenate([self._logits(batch) for batch in batches])

    def _logits(self, texts: list[Text]) -> np.ndarray:
        return np.asarray(self._function(texts))


class Predictor(Protocol):
    """A defender with its own rule for a prediction."""

    @property
    def randomised(self) -> bool: ...

    def predict(self, texts: list[Any], model: Any) -> Any: ...


class DefendedVictim(FunctionVictim):
    """A classifier behind a defender's `predict`."""

    def __init__(self, defender: Predictor, classifier: Classifier, probes: Sequence[Text]) -> None:
        self.passes: int = 0
        classes = len(classifier.columns or classifier.classes)

        def model(texts: Sequence[Text]) -> np.ndarray:
            if isinstance(texts, str):
                raise ContractError("`model` was given one text. Give it a list of texts")
            texts = list(texts)
            self.passes += len(texts)
            return classifier.logits(texts) if texts else np.empty((0, classes))

        model.module = classifier.module  # type: ignore[attr-defined]

        def scores(texts: list[Text]) -> np.ndarray:
            return checked_scores(defender.predict(list(texts), model), len(texts), classes)

        probes = list(answerable(scores, probes))
        tried = scores(probes)
        are_chances = tried.min() >= 0 and np.abs(tried.sum(axis=1) - 1).max() < ROUNDED_SUM
        self.gives_scores = not np.isin(tried, (0, 1)).all()

        def logits(texts: list[Text]) -> np.ndarray:
            return (
                np.log(scores(texts).clip(SMALLEST_PROBABILITY)) if are_chances else scores(texts)
            )

        super().__init__(logits, probes, defender.randomised)


def _nondeterminism(victim: FunctionVictim) -> Literal["random", "batch"] | None:
    """`random` if its scores change when asked again, and `batch` if they depend on the batch."""

    def differ(first: np.ndarray, second: np.ndarray) -> bool:
        first = first - first.max(axis=1, keepdims=True)
        second = second - second.max(axis=1, keepdims=True)
        return not np.allclose(first, second, rtol=1e-2, atol=2e-2)  # half precision passes

    texts = victim.probes
    together = victim.logits(texts)
    if any(differ(together, victim.logits(texts)) for _ in range(2)):
        return "random"
    alone = np.concatenate([victim.logits([text]) for text in texts])
    reversed_ = victim.logits(texts[::-1])[::-1]
    return "batch" if differ(together, alone) or differ(together, reversed_) else None


class StructuredFunction(Victim):
    """A function whose answer to a text is an object that its task reads, and no row of scores."""

    forms: ClassVar[str]  # what the function may give

    def __init__(
        self, function: Callable[[list[Text]], Any], probes: Sequence[Text], task: Task
    ) -> None:
        self._function = function
        self._task = task
        self.probes = list(answerable(self._scores, probes))
        answers = self.answers(self.probes)
        if answers != self.answers(self.probes):
            self.nondeterministic = "random"
        elif answers != [answer for text in self.probes for answer in self.answers([text])]:
            self.nondeterministic = "batch"

    def read(self, answer: Any, text: Text) -> Scores:
        raise NotImplementedError

    def labels_in(self, all_scores: Sequence[Scores]) -> set[str]:
        """The labels in these answers that the data must know."""
        return set()

    def answers(self, texts: Sequence[Text]) -> list[Any]:
        return list(map(self._task.answers.decide, self._scores(list(texts))))

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        return score_with_cache(texts, self._scores, seen)

    def _scores(self, texts: list[Text]) -> list[Scores]:
        found: list[Scores] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            part = texts[start : start + TEXTS_AT_ONCE]
            answers = self._function(list(part))
            if not is_list(answers) or len(answers) != len(part):
                raise ContractError(f"it gave {answers!r:.60} for {len(part)} texts. {self.forms}")
            found += map(self.read, answers, part)
        return found


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)
