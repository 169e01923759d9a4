import random
import time
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from textsiege.attackers.engine import BatchedCache, Pooled, run_pooled, time_limit


def wandering(function):
    """A search whose every question depends on both random states."""
    return [
        function([random.random() + np.random.rand() for _ in range(random.randint(0, 3))])
        for _ in range(random.randint(0, 6))
    ]


@pytest.mark.parametrize("width", [1, 3, 64])
def test_a_pooled_search_gets_the_answers_that_it_gets_alone(width):
    double = Pooled(lambda numbers: [2 * number for number in numbers])
    alone = {}
    for seed in range(40):
        random.seed(seed)
        np.random.seed(seed)
        alone[seed] = wandering(double)
    jobs = [(seed, partial(wandering, double)) for seed in range(40)]
    assert dict(run_pooled(jobs, width)) == alone


def test_waiting_calls_share_one_batch():
    batches = []
    echo = Pooled(lambda questions: batches.append(questions) or questions)
    list(run_pooled([(0, partial(echo, [n, -n])) for n in (1, 2, 3)], width=2))
    assert batches == [[1, -1, 2, -2], [3, -3]]


def test_an_error_reaches_only_the_search_that_caused_it():
    invert = Pooled(lambda numbers: [1 / number for number in numbers])

    def search(number):
        try:
            return invert([number])
        except ZeroDivisionError:
            return "error"

    results = dict(run_pooled([(0, partial(search, n)) for n in (1, 0, 4)], width=3))
    assert results == {0: [1.0], 1: "error", 2: [0.25]}


def test_remembered_answers_are_bounded_and_not_asked_twice():
    asked = []
    square = BatchedCache(lambda numbers: [asked.append(n) or n * n for n in numbers], size=2)
    assert square([1, 2, 2, 3]) == [1, 4, 4, 9]
    assert square([3, 1]) == [9, 1]
    assert asked == [1, 2, 3, 1]


def test_a_time_out_that_a_library_swallows_still_counts():
    with pytest.raises(TimeoutError), time_limit(0.01), suppress(OSError):
        time.sleep(5)
