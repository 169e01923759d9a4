"""Times each contender once a repeat, so that they take turns, and prints their ratios."""

import os
from collections import defaultdict
from statistics import median

import pytest

TIMINGS = pytest.StashKey()


def pytest_generate_tests(metafunc):
    if "repeat" in metafunc.fixturenames:
        metafunc.parametrize("repeat", range(1, int(os.environ.get("REPEATS", 1)) + 1))


@pytest.fixture
def timed(benchmark, request):
    """Call it with a group, a contender and a function. A group's first contender is its unit."""
    timings = request.config.stash.setdefault(TIMINGS, defaultdict(lambda: defaultdict(list)))

    def time(group, contender, function, cpu=False):
        benchmark.group = group
        before = sum(os.times()[:4])  # with its children's
        result = benchmark.pedantic(function, rounds=1)
        seconds = sum(os.times()[:4]) - before if cpu else benchmark.stats.stats.min
        timings[f"{group}, CPU" if cpu else group][contender].append(
            (seconds, benchmark.extra_info)
        )
        return result

    return time


def pytest_terminal_summary(terminalreporter, config):
    for group, contenders in config.stash.get(TIMINGS, {}).items():
        unit, units = next(iter(contenders.items()))
        terminalreporter.section(f"{group}: median time, and as a multiple of {unit}")
        for name, runs in contenders.items():
            ratios = [own / other for (own, _), (other, _) in zip(runs, units, strict=False)]
            spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
            seconds = median(seconds for seconds, _ in runs)
            notes = {str(notes): None for _, notes in runs if notes}
            terminalreporter.line(f"{name:<22}{seconds:8.2f} s{median(ratios):8.2f}x{spread}")
            for note in notes:
                terminalreporter.line(f"    {note}")
