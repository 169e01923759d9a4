"""Attack a victim on many examples, and give a result for each."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from textsiege.attackers.adapter.constraints import Cosines
from textsiege.attackers.adapter.imports import safe_field_separator
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.base import Target
from textsiege.attackers.engine import run_pooled
from textsiege.attackers.method import AttackMethod, constraint_for
from textsiege.attackers.progress import OpenSearches
from textsiege.attackers.queries import Session, error_record
from textsiege.core.errors import is_system_error
from textsiege.core.records import Record, Stage
from textsiege.core.victim import Victim

POOL_WIDTH = 64
GPU_POOL_WIDTH = 256
# At least, between batches of similarities. A killed run repeats the searches that wait for one.
SECONDS_APART = 2.0

Ended = tuple[int, str, Record]  # a search's index, its original text, and its result


def attack_each(
    victim: Victim,
    searches: Sequence[tuple[Target, AttackMethod]],
    resources: Resources,
    width: int = POOL_WIDTH,
    low_precision: Victim | None = None,
    timeout: float = math.inf,
    open_searches: OpenSearches | None = None,
) -> Iterator[tuple[int, Record]]:
    """Yield (index of the search, result) as the searches end, the successes in batches.

    The searches share the victim's scores, so memory grows with their number. `low_precision` is a
    faster copy of the victim to search on first, and `timeout` the seconds that a search may take.
    """
    session = Session(victim, resources, low_precision, timeout, open_searches)
    jobs = ((target.seed, partial(attack.run, target, session)) for target, attack in searches)
    ended = ((index, searches[index][0].attacked, each) for index, each in run_pooled(jobs, width))
    with safe_field_separator(), resources.environment():
        for index, result in with_similarities(ended, resources.cosines):
            result = _with_meaning(result, *searches[index], resources)
            yield index, _with_score(result, *searches[index], victim)


def _with_meaning(
    result: Record, target: Target, attack: AttackMethod, resources: Resources
) -> Record:
    def chance(success: Record | Stage) -> float | None:
        maker = attack.of_stage(success.stage)
        if not (
            success.adversarial
            and maker
            and maker.edit_kinds
            and maker.edit_kinds <= resources.rated_edits
        ):
            return None
        return round(resources.meaning([(target.attacked, success.adversarial)])[0], 3)

    stages = tuple(replace(stage, meaning_kept=chance(stage)) for stage in result.stages)
    return replace(result, meaning_kept=chance(result), stages=stages)


def _with_score(result: Record, target: Target, attack: AttackMethod, victim: Victim) -> Record:
    """Add a success's score, if the task applies a threshold to one."""
    if result.adversarial is None or not target.task.answers.rule:
        return result
    [logits] = victim.logits([constraint_for(target, attack).for_victim(result.adversarial)])
    score = target.task.answers.score(logits)
    return replace(result, score=score and round(score, 4))


def with_similarities(ended: Iterable[Ended], cosines: Cosines) -> Iterator[tuple[int, Record]]:
    """Add each success's `similarity`. No search needs it, so successes wait for a batch."""
    waiting: list[Ended] = []
    last_batch = time.monotonic()
    try:
        for index, original, result in ended:
            if result.adversarial is None:
                yield index, result
            else:
                waiting.append((index, original, result))
            if waiting and time.monotonic() - last_batch >= SECONDS_APART:
                batch, waiting = waiting, []
                yield from _measure(batch, cosines)
                last_batch = time.monotonic()
    except Exception:
        yield from _measure(waiting, cosines)  # one search's fault must not cost the finished ones
        raise
    yield from _measure(waiting, cosines)


def _measure(batch: list[Ended], cosines: Cosines) -> list[tuple[int, Record]]:
    pairs = [(original, text) for _, original, result in batch for text in _successes(result)]
    try:
        known = dict(zip(pairs, cosines(pairs), strict=True))
    except Exception as error:
        if len(batch) > 1:  # one at a time, so that the error reaches only those that cause it
            return [pair for each in batch for pair in _measure([each], cosines)]
        if is_system_error(error):
            raise
        [(index, _, result)] = batch
        return [(index, error_record(error, result.queries, result.words))]
    return [(index, _filled(result, original, known)) for index, original, result in batch]


def _successes(result: Record) -> list[str]:
    texts = [result.adversarial, *(stage.adversarial for stage in result.stages)]
    return [text for text in texts if text is not None]


def _filled(result: Record, original: str, known: dict[tuple[str, str], float]) -> Record:
    def similarity(adversarial: str | None) -> float | None:
        return None if adversarial is None else round(known[original, adversarial], 4)

    stages = (replace(stage, similarity=similarity(stage.adversarial)) for stage in result.stages)
    return replace(result, similarity=similarity(result.adversarial), stages=tuple(stages))
