"""What can be told of an attack before it runs: the words that it covers, and its cost."""

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textsiege.attackers.base import Target
from textsiege.attackers.method import AttackMethod
from textsiege.core.task import Task, TaskAnswers, part
from textsiege.core.text import Text, field_of
from textsiege.core.victim import Victim

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

COVERAGE_EXAMPLES = 100
TIMED_SEARCHES = 8
WORDS_OF_EACH = 20  # example, for both
SECONDS_FOR_A_TIMED_SEARCH = 10
# On a fragile model, most searches succeed early or are skipped. The mean one takes this share of
# a failing search's time, but a long text gives way after about as many words as a short one.
SHARE_IF_FRAGILE = 0.2
MOST_WORDS_IF_FRAGILE = 15
_WORD = re.compile(r"[^\W\d_]{3,}")


def word_coverage(
    attack: AttackMethod,
    targets: Sequence[Target],
    resources: "Resources",
    is_published_table: bool,
) -> float | None:
    """The share of the words, stop words aside, that it has an edit for. Low in other languages.

    None if it needs no word list, or if its neighbours are the user's own and no published table.
    """
    has_edit = attack.word_list(resources)
    reads_table = "neighbours" in attack.edit_kinds and resources.own_neighbours is not None
    if has_edit is None or (reads_table and not is_published_table):
        return None
    stopwords = resources.stopwords("general")
    texts = (field_of(each.text, each.field) for each in targets[:COVERAGE_EXAMPLES])
    words = [
        word
        for text in texts
        for word in _WORD.findall(text[:1_000].lower())[:WORDS_OF_EACH]
        if word not in stopwords
    ]
    known = set(filter(has_edit, set(words)))
    return round(sum(word in known for word in words) / len(words), 3) if words else None


class SearchTimer:
    """Times searches that fail, on the start of a few of the sample's texts."""

    def __init__(self, sample: Sequence[Target], resources: "Resources") -> None:
        self._texts = [
            each.attacked.split()[:WORDS_OF_EACH] for each in sample[: TIMED_SEARCHES + 1]
        ]
        self._resources = resources
        self._per_word: dict[str, tuple[float, float]] = {}

    def cost(
        self, attack: AttackMethod, targets: Sequence[Target], read_words: float, is_fragile: bool
    ) -> tuple[float, float]:
        """The texts to score, and the seconds outside the victim. Unless fragile, none ends early.

        An edit past the victim's `read_words` gives a text that it has already scored.
        """
        words = np.array([max(1, len(each.attacked.split())) for each in targets])
        tried = words * (SHARE_IF_FRAGILE if is_fragile else 1)
        if attack.enumerates:
            sizes = np.array([attack.most_queries(each, self._resources) for each in targets])
            return float(sizes @ (tried.clip(max=read_words) / words)), 0.0
        if is_fragile:
            tried = tried.clip(max=MOST_WORDS_IF_FRAGILE)
        key = repr(attack)  # a plug-in's settings may not hash
        if key not in self._per_word:
            self._per_word[key] = self._time_per_word(attack)
        queries, seconds = self._per_word[key]
        return float(tried.clip(max=read_words).sum() * queries), float(tried.sum() * seconds)

    def _time_per_word(self, attack: AttackMethod) -> tuple[float, float]:
        from textsiege.attackers.attack import attack_each

        def count_queries(texts: list[list[str]]) -> int:
            task = _Unbreakable()
            searches = [(Target(" ".join(words), 0, 0, task=task), attack) for words in texts]
            results = attack_each(
                _ConstantVictim(), searches, self._resources, timeout=SECONDS_FOR_A_TIMED_SEARCH
            )
            return sum(result.queries for _, result in results)

        count_queries(self._texts[-1:])  # loads the word lists
        timed = self._texts[:TIMED_SEARCHES]
        words = sum(map(len, timed))
        started = time.monotonic()
        return count_queries(timed) / words, (time.monotonic() - started) / words


class _ConstantVictim(Victim):
    def logits(self, texts: Sequence[Text], seen: Any = None) -> np.ndarray:
        return np.zeros((len(texts), 1))

    def gains(self, text: Text, others: Sequence[Text], label: int) -> np.ndarray:
        return np.zeros(len(others))


class _AlwaysRight(TaskAnswers[Task]):
    def decide(self, scores: np.ndarray) -> int:
        return 0

    def is_answer(self, value: Any) -> bool:
        return True

    def margins(self, logits: Sequence[np.ndarray], label: int) -> np.ndarray:
        return -np.ones(len(logits))


class _Unbreakable(Task):
    """As much of a task as a failing search uses. Every edit is allowed."""

    answers = part(f"{__name__}:_AlwaysRight")
    attacks = part("textsiege.attackers.task_attacks:TaskAttacks")
