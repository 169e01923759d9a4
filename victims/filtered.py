"""Any victim, behind defences that rewrite a text or split it into parts."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from textsiege.core.task import Task
from textsiege.core.text import Text
from textsiege.core.victim import Draw, Victim

REMEMBERED_TEXTS = 4_096  # each comes twice: when it is expected, and when it is asked


class FilteredVictim(Victim):
    """Of several parts, the one with the highest score answers."""

    def __init__(
        self, inner: Victim, parts: Callable[[Text], list[Text]], task: Task, splits: bool
    ) -> None:
        self._splits = splits  # and so has every word read
        self.inner = inner
        self._parts = lru_cache(REMEMBERED_TEXTS)(parts)
        self._task = task
        self.is_random, self.nondeterministic = inner.is_random, inner.nondeterministic
        self.search_draws, self.deployed_draws = inner.search_draws, inner.deployed_draws
        self.gives_scores, self.probes = inner.gives_scores, inner.probes

    @property
    def passes(self) -> int | None:  # type: ignore[override]
        return self.inner.passes

    @property
    def read_words(self) -> int | None:
        return None if self._splits else self.inner.read_words

    def expect(self, texts: Sequence[Text]) -> None:
        if type(self.inner).expect is not Victim.expect:
            self.inner.expect([part for text in texts for part in self._parts(text)])

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        split = list(map(self._parts, texts))
        return self._highest(
            self.inner.logits([part for own in split for part in own], seen), split
        )

    def drawn(self, draws: Sequence[Draw]) -> np.ndarray:
        split = [self._parts(draw.text) for draw in draws]
        asked = [
            draw._replace(text=part) for draw, own in zip(draws, split, strict=True) for part in own
        ]
        return self._highest(self.inner.drawn(asked), split)

    def _highest(self, logits: np.ndarray, split: list[list[Text]]) -> np.ndarray:
        if len(logits) == len(split):
            return logits
        groups = np.split(logits, np.cumsum(list(map(len, split)))[:-1])
        return np.stack(
            [max(rows, key=lambda row: self._task.answers.score(row) or 0) for rows in groups]
        )
