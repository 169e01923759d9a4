"""Run many searches at once, so that their model calls share batches.

Only one search runs at a time. It pauses when it calls a `Pooled` function, and when all have
paused, the function with the most callers answers them together, while the others' batches grow.
A search cannot tell: it has its own random state, and gets the answers that it would get alone.
"""

import random
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np
from greenlet import getcurrent, greenlet

from textsiege.attackers.timeout import Allowance

Question = TypeVar("Question")
Key = TypeVar("Key", bound=Hashable)
Reply = TypeVar("Reply")


class Pooled(Generic[Question, Reply]):
    """A function from a list of questions to their answers. Outside a pool it just runs.

    `expect` hears each search's questions as it pauses, while the others still run.
    """

    def __init__(
        self,
        answer: Callable[[list[Question]], Iterable[Reply]],
        expect: Callable[[Sequence[Question]], None] = lambda _: None,
    ) -> None:
        self.answer = answer
        self._expect = expect

    def __call__(self, questions: Sequence[Question]) -> list[Reply]:
        search = getcurrent()
        if questions and isinstance(search, _Search):
            self._expect(questions)
            return search.wait_for(self, list(questions))
        return list(self.answer(list(questions))) if questions else []


class Remembered(Generic[Key, Reply]):
    """A pooled function that is not asked again for any of its latest `size` answers."""

    def __init__(self, answer: Callable[[list[Key]], Iterable[Reply]], size: int) -> None:
        self._answer = answer
        self._size = size
        self._known: OrderedDict[Key, Reply] = OrderedDict()
        self._pooled = Pooled(self._look_up)

    def __call__(self, questions: Sequence[Key]) -> list[Reply]:
        if all(question in self._known for question in questions):
            return self._look_up(list(questions))
        return self._pooled(questions)

    def forget(self) -> None:
        self._known.clear()

    def _look_up(self, questions: list[Key]) -> list[Reply]:
        new = [question for question in dict.fromkeys(questions) if question not in self._known]
        if new:
            self._known.update(zip(new, self._answer(new), strict=True))
        answers = [self._known[question] for question in questions]
        for question in questions:
            self._known.move_to_end(question)
        while len(self._known) > self._size:
            self._known.popitem(last=False)
        return answers


def seed_search(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """Limit a search's time: its own running, plus its share of each pooled call."""
    allowance = Allowance(seconds)
    search = getcurrent()
    if isinstance(search, _Search):
        search.allowance = allowance
    return allowance.running()


class _Search(greenlet):
    def __init__(self, index: int, seed: int, work: Callable[[], Any]) -> None:
        super().__init__()
        self.index = index
        self.seed = seed
        self.work = work
        self.result: Any = None
        self.allowance = Allowance()
        self.reply: list[Any] | Exception = []

    def run(self) -> None:
        seed_search(self.seed)
        self.result = self.work()

    def wait_for(self, function: Pooled[Any, Any], questions: list[Any]) -> list[Any]:
        self.function = function
        self.questions = questions
        python_state = random.getstate()
        numpy_state: Any = np.random.get_state()
        self.allowance.stop()
        self.parent.switch()
        random.setstate(python_state)
        name, keys, place, has_gauss, gauss = numpy_state
        np.random.set_state((name, keys.tolist(), place, has_gauss, gauss))  # a list is read faster
        if isinstance(self.reply, Exception):
            raise self.reply
        self.allowance.start()
        return self.reply


def run_pooled(
    jobs: Iterable[tuple[int, Callable[[], Reply]]], width: int
) -> Iterator[tuple[int, Reply]]:
    """Run (random seed, work) jobs `width` at a time, and yield (index, result) as each ends."""
    waiting = (_Search(index, seed, work) for index, (seed, work) in enumerate(jobs))
    paused: dict[Pooled[Any, Any], list[_Search]] = defaultdict(list)
    ready = deque(islice(waiting, width))
    while ready:
        search = ready.popleft()
        search.switch()
        if search.dead:
            yield search.index, search.result
            ready.extend(islice(waiting, 1))
        else:
            paused[search.function].append(search)
        if paused and not ready:
            function = max(paused, key=lambda function: len(paused[function]))
            callers = paused.pop(function)
            ready.extend(callers)
            _answer_together(function, callers)


def _answer_together(function: Pooled[Any, Any], callers: list[_Search]) -> None:
    questions = [question for caller in callers for question in caller.questions]
    started = time.monotonic()
    try:
        with Allowance(max(caller.allowance.seconds for caller in callers)).running():
            answers = iter(list(function.answer(questions)))
    except Exception as error:
        # Ask again one caller at a time, so that the error reaches only those that cause it.
        if len(callers) == 1:
            callers[0].reply = error
        else:
            for caller in callers:
                _answer_together(function, [caller])
        return
    seconds_per_question = (time.monotonic() - started) / len(questions)
    for caller in callers:
        caller.reply = list(islice(answers, len(caller.questions)))
        caller.allowance.spend(seconds_per_question * len(caller.questions))
