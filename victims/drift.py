"""Whether a black box still answers as it did, beyond what rounding and batching change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import softmax

from textsiege.core.disguises import TRICKS, disguises_of
from textsiege.core.errors import is_system_error
from textsiege.core.examples import Answer
from textsiege.core.task import Scores, Task
from textsiege.core.text import Text, fields_of
from textsiege.core.typos import misspelt
from textsiege.core.victim import Victim

LOGIT_TOLERANCE = 0.5  # a half-precision server moves a logit by less from one batch to another
PROBABILITY_TOLERANCE = 0.005  # the logits of the least likely classes are the roughest
REPEATS = 48  # in all, of texts whose answers differ, to tell another model from a noisy one
MOST_REPEATED = 6
RECHECKED = 64  # the most texts that are asked again, on resuming and at the end of a run
CANARY_SOURCES = 8
CANARY_CHARACTERS = 1_000

Drift = Literal["same", "varies", "changed"]
Item = TypeVar("Item")


class Success(NamedTuple):
    """A stored adversarial text, with the wrong answer that it got under this task's rule."""

    text: Text
    answer: Answer
    task: Task


@dataclass(frozen=True)
class DriftCheck:
    task: Task
    ask: Callable[[Sequence[Text]], list[Scores | None]]  # afresh; None where there is no answer

    @classmethod
    def of(cls, victim: Victim, task: Task) -> Self:
        def scores(text: Text) -> Scores | None:
            try:
                return victim.logits([text])[0]
            except Exception as error:
                if is_system_error(error):
                    raise
                return None

        return cls(task, lambda texts: list(map(scores, texts)))

    def observe(self, texts: Sequence[Text]) -> dict[Text, Any]:
        asked = zip(texts, self.ask(texts), strict=True)
        return {text: self.observed(scores) for text, scores in asked if scores is not None}

    def drift(self, earlier: Mapping[Text, Any], successes: Sequence[Success] = ()) -> Drift:
        """`earlier` has what `observed` made of each text's scores."""

        def holds(text: Text, scores: Scores) -> bool:
            if text in earlier:
                return self._are_alike(earlier[text], self.observed(scores))
            return claims[text].task.answers.could_decide(
                scores, claims[text].answer, LOGIT_TOLERANCE
            )

        claims = {success.text: success for success in successes}
        texts = list({**claims, **earlier})
        now = dict(zip(texts, self.ask(texts), strict=True))
        suspects = [text for text in texts if now[text] is not None and not holds(text, now[text])]
        if not suspects:
            return "same"
        repeated = suspects[:MOST_REPEATED] * (REPEATS // len(suspects[:MOST_REPEATED]))
        varying = {
            text
            for text, again in zip(repeated, self.ask(repeated), strict=True)
            if again is not None and not self._are_alike(*map(self.observed, (now[text], again)))
        }
        # Noise can make any few stored answers rare ones, and above all the successes.
        steady = set(repeated) - varying
        has_many_moved = len(suspects) > len(texts) / 2 and len(steady) > len(varying)
        return "changed" if not varying or has_many_moved else "varies"

    def observed(self, scores: Scores) -> list[Any]:
        """As JSON: the answer, where the logits do not hold it, and the logits."""
        answer = None if self.task.answers.scores_classes else self.task.answers.decide(scores)
        return [answer, self.task.answers.stored_logits(scores)]

    def _are_alike(self, first: list[Any], second: list[Any]) -> bool:
        if not self.task.answers.scores_classes:
            return first[0] == second[0] and np.allclose(first[1], second[1], 0, LOGIT_TOLERANCE)
        chances = softmax([first[1], second[1]], axis=1).clip(1e-12, 1 - 1e-12)
        log_odds = np.log(chances / (1 - chances))
        has_moved = np.ptp(chances, axis=0) > PROBABILITY_TOLERANCE
        return not (has_moved & (np.ptp(log_odds, axis=0) > LOGIT_TOLERANCE)).any()


def canaries(texts: Sequence[Text]) -> list[Text]:
    """The first few texts, and each under every disguise and with typos.

    A guard that loses a defence still answers clean texts as it did, and these differently.
    """

    def edited(text: str, trick: Any) -> str:
        text = text[:CANARY_CHARACTERS]
        if trick is None:
            return misspelt(text, 1.0, 0)
        return " ".join(next(iter(disguises_of(word, trick)), word) for word in text.split(" "))

    found = list(texts[:CANARY_SOURCES])
    for text in texts[:CANARY_SOURCES]:
        for trick in (*TRICKS, None):
            first, *second = (edited(each, trick) for each in fields_of(text))
            found.append((first, second[0]) if second else first)
    return list(dict.fromkeys(found))


def evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` of them, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]
