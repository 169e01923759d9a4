"""The verdicts that every attack shares: a success, and an error."""

from collections.abc import Callable
from dataclasses import replace

from textsiege.attackers.base import Candidate, Verdict
from textsiege.attackers.engine import time_limit
from textsiege.attackers.fence import Fence
from textsiege.core.errors import blames_the_machine
from textsiege.core.examples import Answer


def as_success(failure: Verdict, candidate: Candidate, prediction: Answer, fence: Fence) -> Verdict:
    """The success, as yet without its `similarity`."""
    success = replace(failure, outcome="success", prediction=prediction)
    gold = fence.gold(candidate.text)
    return replace(
        success,
        adversarial=candidate.text,
        edits=candidate.edits,
        adversarial_label=gold,
        adversarial_spans=fence.spans(candidate.text),
    )


def as_error(error: Exception) -> Verdict:
    """An example that breaks a search is an outcome of its own, and never a robust one."""
    return Verdict("error", None, 0, 0, error=f"{type(error).__name__}: {error}")


def guarded(work: Callable[[], Verdict], timeout: float) -> Verdict:
    """The verdict of `work`, or an error verdict if it raises or runs out of time."""
    try:
        with time_limit(timeout):
            return work()
    except Exception as error:
        if blames_the_machine(error):
            raise  # a record would be final, and the example may well run next time
        return as_error(error)
