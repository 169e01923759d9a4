"""The recorded `similarity` of each success. No search needs it, so it is measured afterwards."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from textsiege.attackers.adapter.constraints import Encode
from textsiege.attackers.base import Verdict
from textsiege.attackers.checks.verdicts import as_error
from textsiege.core.errors import blames_the_machine

SECONDS_APART = 2.0  # at least, between batches. A killed run repeats the searches that wait.

Ended = tuple[int, str, Verdict]  # a search's index, its original text, and its verdict


def with_similarities(ended: Iterable[Ended], encode: Encode) -> Iterator[tuple[int, Verdict]]:
    """Pass the verdicts on, but keep each success back until a batch of them is measured."""
    waiting: list[Ended] = []
    last_batch = time.monotonic()
    try:
        for index, original, verdict in ended:
            if verdict.adversarial is None:
                yield index, verdict
            else:
                waiting.append((index, original, verdict))
            if waiting and time.monotonic() - last_batch >= SECONDS_APART:
                batch, waiting = waiting, []
                yield from _measured(batch, encode)
                last_batch = time.monotonic()
    except Exception:
        yield from _measured(waiting, encode)  # one search's fault must not cost the finished ones
        raise
    yield from _measured(waiting, encode)


def _measured(batch: list[Ended], encode: Encode) -> list[tuple[int, Verdict]]:
    texts = [text for _, original, verdict in batch for text in (original, *_successes(verdict))]
    try:
        vectors = dict(zip(texts, encode(texts), strict=True))
    except Exception as error:
        if len(batch) > 1:  # one at a time, so that the error reaches only those that cause it
            return [result for each in batch for result in _measured([each], encode)]
        if blames_the_machine(error):
            raise
        [(index, _, verdict)] = batch
        return [(index, replace(as_error(error), queries=verdict.queries, words=verdict.words))]
    return [(index, _filled(verdict, original, vectors)) for index, original, verdict in batch]


def _successes(verdict: Verdict) -> list[str]:
    texts = [verdict.adversarial, *(stage["adversarial"] for stage in verdict.stages)]
    return [text for text in texts if text is not None]


def _filled(verdict: Verdict, original: str, vectors: dict[str, np.ndarray]) -> Verdict:
    def similarity(adversarial: str | None) -> float | None:
        if adversarial is None:
            return None
        before, after = vectors[original], vectors[adversarial]
        return round(float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after))), 4)

    stages = (stage | {"similarity": similarity(stage["adversarial"])} for stage in verdict.stages)
    return replace(verdict, similarity=similarity(verdict.adversarial), stages=tuple(stages))
