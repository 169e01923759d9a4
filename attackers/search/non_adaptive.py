"""Attacks that do not adapt to the victim: typos, another model's successes, and the clean text."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textsiege.attackers.adapter.text import words_of
from textsiege.attackers.base import Candidate, Target, TransferText, Verdict
from textsiege.attackers.checks.prediction import PredictionChecker
from textsiege.attackers.checks.verdicts import as_success
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.fence import Fence
from textsiege.attackers.scopes.fences import fence_for
from textsiege.attackers.settings import NullSettings, Settings, TransferSettings, TyposSettings
from textsiege.core.examples import Answer
from textsiege.core.typos import misspelt


def _clean(target: Target, checker: PredictionChecker) -> Verdict:
    prediction = checker.prediction(target.text, target, "clean")
    outcome = "failed" if target.is_right(prediction) else "skipped"
    return Verdict(outcome, prediction, 1, len(words_of(target.attacked)))  # type: ignore[arg-type]


def _after_trying(
    verdict: Verdict, tried: TransferText, prediction: Answer, fence: Fence
) -> Verdict:
    """The verdict after one more query, of the text `tried`. An earlier success is kept."""
    verdict = replace(verdict, queries=verdict.queries + 1)
    if verdict.outcome != "failed" or fence.is_right(prediction, tried.text):
        return verdict
    success = as_success(verdict, Candidate(tried.text, tried.edits), prediction, fence)
    return replace(
        success, queries_to_success=success.queries, stage=tried.stage, window=tried.window
    )


def _transfer(target: Target, settings: TransferSettings, checker: PredictionChecker) -> Verdict:
    verdict = _clean(target, checker)
    if target.transfer_texts is None and verdict.outcome == "failed":
        return replace(verdict, outcome="error", error="Error: an attack on the source raised one")
    for tried in target.transfer_texts or ():
        if verdict.outcome == "failed":
            fence = fence_for(target, settings.of_stage(tried.stage) or settings)
            prediction = checker.prediction(fence.for_victim(tried.text), target, target.seed)
            verdict = _after_trying(verdict, tried, prediction, fence)
    return verdict


def _typos(target: Target, settings: TyposSettings, checker: PredictionChecker) -> Verdict:
    """Score the text at every typo rate, even if the clean text is wrong, for plain accuracy."""
    verdict = _clean(target, checker)
    fence = fence_for(target, settings)
    predictions = []
    for rate in settings.rates:
        text = _within(fence, misspelt(target.attacked, rate, settings.seed))
        occasion = "clean" if text == target.attacked else target.seed
        prediction = checker.prediction(fence.for_victim(text), target, occasion)
        predictions.append(fence.counted(prediction, text))
        tried = TransferText(text, changes_between(target.attacked, text))
        verdict = _after_trying(verdict, tried, prediction, fence)
    return replace(verdict, by_rate=tuple(predictions))


def _within(fence: Fence, with_typos: str) -> str:
    """The text with only those of its typos that the fence allows."""
    if fence.is_open:
        return with_typos
    words = fence.target.attacked.split(" ")
    for place, typo in enumerate(with_typos.split(" ")):
        if typo != words[place] and fence.allows(
            " ".join([*words[:place], typo, *words[place + 1 :]])
        ):
            words[place] = typo
    return " ".join(words)


def _null(target: Target, settings: NullSettings, checker: PredictionChecker) -> Verdict:
    """Resubmit the clean text until an answer is wrong, as a naive search in effect does."""
    verdict = _clean(target, checker)
    if verdict.outcome == "skipped":
        return verdict
    lucky = False
    tries = 0
    while checker.drawn and not lucky and tries < settings.tries:
        lucky = checker.errs_once(target.text, target, ("null", target.seed), tries)
        tries += 1
    prediction = checker.prediction(target.text, target, target.seed)
    verdict = replace(verdict, queries=1 + tries, unconfirmed=lucky and target.is_right(prediction))
    return _after_trying(
        verdict, TransferText(target.attacked, ()), prediction, fence_for(target, settings)
    )


NON_ADAPTIVE: dict[type[Settings], Callable[[Target, Any, PredictionChecker], Verdict]] = {
    TransferSettings: _transfer,
    TyposSettings: _typos,
    NullSettings: _null,
}
