"""How much of their work the open searches have done, going by their queries."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Until searches have ended, an attack is taken to have spent this on so many words.
PRIOR_WORDS = 20
PRIOR_QUERIES = 80
MOST_DONE = 0.8  # of a search that has outrun its estimate


class OpenSearches:
    """Pooled searches end at nearly the same time, so the count of ended ones lags far behind."""

    def __init__(self) -> None:
        self._open: dict[Callable[[], int], tuple[type, int]] = {}
        self._words = Counter[type]()  # of the ended ones, by attack
        self._queries = Counter[type]()

    @contextmanager
    def watching(self, attack: type, words: int, queries: Callable[[], int]) -> Iterator[None]:
        self._open[queries] = attack, max(1, words)
        try:
            yield
        finally:
            del self._open[queries]
        if queries() > 1:  # or it was skipped
            self._words[attack] += words
            self._queries[attack] += queries()

    def work_done(self) -> float:
        """In whole searches."""
        return sum(
            min(MOST_DONE, queries() / (words * self._queries_per_word(attack)))
            for queries, (attack, words) in self._open.items()
        )

    def _queries_per_word(self, attack: type) -> float:
        return (PRIOR_QUERIES + self._queries[attack]) / (PRIOR_WORDS + self._words[attack])
