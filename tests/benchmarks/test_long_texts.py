"""One long text beside its first 512 tokens, which are all that the victim reads."""

from copy import deepcopy
from functools import cache

import pytest

from support import contenders, workloads
from support.rules import settings_of, verdict
from textsiege.defenders import model_io as io

TOKENS = 512
WORDS = {"first 512 tokens": None, "3,000 words": 3_000, "30,000 words": 30_000}
WORK = [
    *((kind, "success") for kind in (*workloads.FOUR_ATTACKS, "deepwordbug")),
    ("deepwordbug", "failed"),  # it then tries every unread word too
]
# The clean text's lead in logits. A few edits use up the first, and none the second.
LEADS = {"success": 0.01, "failed": 15}


@cache
def words():
    """Real sentences, those of short words first: 3,000 words are then under 15,000 characters."""
    texts = [each.text for each in workloads.dataset(workloads.short_data(), trains=True).train]
    return ". ".join(sorted(texts, key=lambda text: len(text) / len(text.split()))).split()


@pytest.fixture(scope="module")
def reader(victim_folder):
    classifier = io.load(victim_folder)
    classifier.max_length = TOKENS
    return classifier


def text_of(length, tokenizer):
    text = " ".join(words()[: WORDS[length] or TOKENS])
    if WORDS[length]:
        assert len(text.split()) == WORDS[length]
        return text
    return text[
        : tokenizer(text, truncation=True, max_length=TOKENS).token_to_chars(TOKENS - 2).end
    ]


@pytest.mark.parametrize("length", WORDS)
@pytest.mark.parametrize(("kind", "outcome"), WORK)
def test_long_text(repeat, kind, outcome, length, reader, real_resources, timed, benchmark):
    victim = deepcopy(reader)
    text = text_of(length, victim.tokenizer)
    [[first, second]] = victim.logits([text])
    victim.model.classifier.bias.data[0] += LEADS[outcome] - (first - second)
    settings = settings_of(kind, "stock")
    verdict(victim, "critics loathed these films", settings, real_resources)  # loads the helpers
    real_resources.check()
    real_resources.forget()
    contenders.cool_down([victim])

    found = timed(
        f"{kind}, {outcome}", length, lambda: verdict(victim, text, settings, real_resources)
    )
    assert (found.outcome, found.window) == (outcome, None)
    benchmark.extra_info.update(characters=len(text), queries=found.queries, edits=len(found.edits))
