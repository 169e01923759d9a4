"""Long texts beside their first 520 words, which fill the victim, and one word many times over."""

import math
import time
from functools import cache

import pytest

from support import contenders, workloads
from support.rules import settings_of, target
from textsiege.attackers.attack import attack_each
from textsiege.defenders import model_io as io

TOKENS = 512
WORDS = {"520 words": 520, "3,000 words": 3_000, "30,000 words": 30_000}
PATIENCE = 10  # times the ordinary text's time, after which the repeated word is given up


@cache
def words(shortest_first):
    """Of real sentences. With those of short words first, 3,000 are under 15,000 characters."""
    texts = [each.text for each in workloads.dataset(workloads.short_data(), trains=True).train]
    if shortest_first:
        texts.sort(key=lambda text: len(text) / len(text.split()))
    return " ".join(texts).split()


@pytest.fixture(scope="module")
def reader():
    classifier = io.load(workloads.trained(("baseline",))[0])
    classifier.max_length = TOKENS
    return classifier


@pytest.fixture(scope="module")
def seconds():
    return {}


@pytest.fixture
def attack(reader, timed, benchmark):
    def run(group, name, kind, preset, text, timeout=math.inf):
        def search(text):
            jobs = [(target(text, int(reader.logits([text]).argmax()), 0), settings)]
            [(_, found)] = attack_each(reader, jobs, resources, timeout=timeout)
            return found

        settings, resources = settings_of(kind, preset), workloads.resources("cpu")
        search("critics loathed these films")  # loads the helpers
        resources.forget()
        contenders.cool_down([reader])
        started = time.monotonic()
        found = timed(group, name, lambda: search(text), cpu=True)
        outcome = "unfinished" if "Timeout" in (found.error or "") else found.outcome
        benchmark.extra_info.update(outcome=outcome, queries=found.queries, edits=len(found.edits))
        assert outcome in ("success", "failed", "unfinished") and found.window is None
        return time.monotonic() - started

    return run


@pytest.mark.parametrize("length", WORDS)
@pytest.mark.parametrize("preset", ["stock", "li2021"])
@pytest.mark.parametrize("kind", ["deepwordbug", "pwws"])
def test_long_text(repeat, kind, preset, length, attack):
    attack(f"{kind}, {preset}", length, kind, preset, " ".join(words(True)[: WORDS[length]]))


@pytest.mark.parametrize("text", ["ordinary", "dull"])
@pytest.mark.parametrize("kind", [*workloads.FOUR_ATTACKS, "deepwordbug"])
def test_repeated_word(kind, text, attack, seconds):
    work = f"{kind}, 3,000 words", text, kind, "li2021"
    if text == "ordinary":
        seconds[kind] = attack(*work, " ".join(words(False)[:3_000]))
    else:
        attack(*work, " ".join(["dull"] * 3_000), PATIENCE * seconds.get(kind, math.inf))
