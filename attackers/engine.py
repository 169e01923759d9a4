"""Run many searches at once, so that their model calls share batches.

Only one search runs at a time. It pauses when it calls a `Pooled` function, and when all have
paused, the function with the most callers answers them together, while the others' batches grow.
A search cannot tell: it has its own random state, and gets the answers that it would get alone.
"""

import math
import random
import signal
import threading
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np
from greenlet import getcurrent, greenlet

Question = TypeVar("Question")
Key = TypeVar("Key", bound=Hashable)
Reply = TypeVar("Reply")

REPEAT_SECONDS = 1.0  # between alarms, in case a library swallows the TimeoutError


class Pooled(Generic[Question, Reply]):
    """A function from a list of questions to their answers. Outside a pool it just runs.

    `expect` is given each search's questions as it pauses, while the others still run.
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
        if questions and isinstance(search, _Coroutine):
            self._expect(questions)
            return search.wait_for(self, list(questions))
        return list(self.answer(list(questions))) if questions else []


class BatchedCache(Generic[Key, Reply]):
    """A pooled function with an LRU cache of `size` answers."""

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


class Deadline:
    """A time limit that interrupts the code. It runs down from `start` to `stop`, or by `spend`."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.left = seconds
        self._started: float | None = None
        self._earlier_handler: Any = None

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            self.start()
            yield
        finally:
            self.stop()
        if self.left <= 0:  # a library swallowed the error, and its answer cannot be trusted
            raise self._error()

    def start(self) -> None:
        if self.left <= 0:
            raise self._error()
        self._started = time.monotonic()
        if self._has_alarm:
            self._earlier_handler = signal.signal(signal.SIGALRM, self._on_alarm)
            signal.setitimer(signal.ITIMER_REAL, self.left, REPEAT_SECONDS)

    def stop(self) -> None:
        started = self._started
        self._started = None
        if started is not None:
            self.spend(time.monotonic() - started)
            if self._has_alarm:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, self._earlier_handler or signal.SIG_DFL)

    def spend(self, seconds: float) -> None:
        self.left -= seconds

    @property
    def _has_alarm(self) -> bool:
        """Whether an alarm can interrupt the code. If not, time is checked only at each start."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        return self.seconds < math.inf and in_main_thread and hasattr(signal, "setitimer")

    def _on_alarm(self, _: int, frame: Any) -> None:
        # An error on the way to `stop` would leave the alarm set.
        stopping = frame is not None and frame.f_globals.get("__name__") in (__name__, "contextlib")
        if self._started is not None and not stopping:
            raise self._error()

    def _error(self) -> TimeoutError:
        return TimeoutError(f"the search took over {self.seconds:g} seconds; raise `timeout`")


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """Limit a search's time: its own running, plus its share of each pooled call."""
    deadline = Deadline(seconds)
    search = getcurrent()
    if isinstance(search, _Coroutine):
        search.deadline = deadline
    return deadline.running()


class _Coroutine(greenlet):
    def __init__(self, index: int, seed: int, work: Callable[[], Any]) -> None:
        super().__init__()
        self.index = index
        self.seed = seed
        self.work = work
        self.result: Any = None
        self.deadline = Deadline()
        self.reply: list[Any] | Exception = []

    def run(self) -> None:
        seed_search(self.seed)
        self.result = self.work()

    def wait_for(self, function: Pooled[Any, Any], questions: list[Any]) -> list[Any]:
        self.function = function
        self.questions = questions
        python_state = random.getstate()
        numpy_state: Any = np.random.get_state()
        self.deadline.stop()
        self.parent.switch()
        random.setstate(python_state)
        name, keys, place, has_gauss, gauss = numpy_state
        np.random.set_state((name, keys.tolist(), place, has_gauss, gauss))  # a list is read faster
        if isinstance(self.reply, Exception):
            raise self.reply
        self.deadline.start()
        return self.reply


def run_pooled(
    jobs: Iterable[tuple[int, Callable[[], Reply]]], width: int
) -> Iterator[tuple[int, Reply]]:
    """Run (random seed, work) jobs `width` at a time, and yield (index, result) as each ends."""
    waiting = (_Coroutine(index, seed, work) for index, (seed, work) in enumerate(jobs))
    paused: dict[Pooled[Any, Any], list[_Coroutine]] = defaultdict(list)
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


def _answer_together(function: Pooled[Any, Any], callers: list[_Coroutine]) -> None:
    questions = [question for caller in callers for question in caller.questions]
    started = time.monotonic()
    try:
        with Deadline(max(caller.deadline.seconds for caller in callers)).running():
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
        caller.deadline.spend(seconds_per_question * len(caller.questions))
