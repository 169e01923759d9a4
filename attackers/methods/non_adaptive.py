"""Attacks that do not adapt to the victim: typos, another model's successes, and the clean text."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from msgspec import structs

from textsiege.attackers.base import Target, TransferText
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.edits import Candidate, changes_between
from textsiege.attackers.method import AttackMethod, StagedAttack, as_success, constraint_for
from textsiege.attackers.queries import Session
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.core.examples import Answer
from textsiege.core.records import Record
from textsiege.core.typos import misspelt

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources


class WithoutSearch(AttackMethod):
    """Scores the clean text, and then texts of its own choice."""

    def run(self, target: Target, session: Session) -> Record:
        from textsiege.attackers.adapter.text import words_of

        def attack() -> Record:
            prediction = session.checker.prediction(target.text, target, "clean")
            clean = Record("failed", prediction, 1, len(words_of(target.attacked)))
            if not target.is_right(prediction):
                clean = structs.replace(clean, outcome="skipped")
            return self.try_texts(clean, target, session)

        return structs.replace(session.guarded(attack), draws=session.draws())

    def try_texts(self, result: Record, target: Target, session: Session) -> Record:
        """The final result, from that of the clean text."""
        raise NotImplementedError


class _NonAdaptive(WithoutSearch):
    adapts = False


@dataclass(frozen=True)
class Typos(_NonAdaptive):
    """Accuracy against the rate of random typos. It does not adapt to the victim."""

    search = "typos"
    title = "Typos"

    rates: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    seed: int = 0

    def __post_init__(self) -> None:
        rates = self.rates if isinstance(self.rates, tuple) else ()
        in_range = all(type(rate) in (int, float) and 0 < rate <= 1 for rate in rates)
        if not (0 < len(rates) <= 100 and in_range):
            raise ValueError("rates must list up to 100 numbers above 0 and at most 1")

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        return replace(self, rates=tuple(sorted(set(map(float, self.rates)))))

    @property
    def edit_kinds(self) -> set[str]:
        return {"characters"}

    def most_queries(self, target: Target, resources: "Resources") -> float:
        return len(self.rates)

    def try_texts(self, result: Record, target: Target, session: Session) -> Record:
        """Score the text at every rate, even if the clean text is wrong, for plain accuracy."""
        constraint = constraint_for(target, self)
        predictions = []
        for rate in self.rates:
            text = _allowed_typos(
                constraint, misspelt(target.attacked, rate, self.seed, session.resources.is_english)
            )
            occasion = "clean" if text == target.attacked else target.seed
            prediction = session.checker.prediction(constraint.for_victim(text), target, occasion)
            predictions.append(constraint.counted(prediction, text))
            tried = TransferText(text, changes_between(target.attacked, text))
            result = _after_query(result, tried, prediction, constraint)
        return structs.replace(result, by_rate=tuple(predictions))

    def violation(
        self,
        original: str,
        candidate: Candidate,
        resources: "Resources",
        constraint: EditConstraint | None = None,
    ) -> str | None:
        with_typos = [
            misspelt(original, rate, self.seed, resources.is_english) for rate in self.rates
        ]
        if constraint and not constraint.allows_all:  # it lets only some of the typos through
            words = list(zip(original.split(" "), candidate.text.split(" "), strict=False))
            with_typos = [
                " ".join(
                    old if new == old else typo
                    for (old, new), typo in zip(words, text.split(" "), strict=False)
                )
                for text in with_typos
            ]
        broken = super().violation(original, candidate, resources, constraint)
        return broken or (None if candidate.text in with_typos else "it is not the text with typos")


@dataclass(frozen=True, kw_only=True)
class Transfer(StagedAttack, _NonAdaptive):
    """Score one defender's adversarial texts on all the others. It does not adapt to them."""

    # The plan sets its `stages` to the attacks on the source.
    search = "transfer"
    title = "Transfer"
    config_only = ("source",)

    source: str | None = None  # a defender's name; the first baseline if not given

    def most_queries(self, target: Target, resources: "Resources") -> float:
        return len(self.stages)

    def try_texts(self, result: Record, target: Target, session: Session) -> Record:
        if target.transfer_texts is None and result.outcome == "failed":
            error = "Error: an attack on the source raised one"
            return structs.replace(result, outcome="error", error=error)
        for tried in target.transfer_texts or ():
            if result.outcome == "failed":
                constraint = constraint_for(target, self.of_stage(tried.stage) or self)
                text = constraint.for_victim(tried.text)
                prediction = session.checker.prediction(text, target, target.seed)
                result = _after_query(result, tried, prediction, constraint)
        return result


@dataclass(frozen=True)
class Null(_NonAdaptive):
    """Only resubmit the clean text. Against a randomised defender, it shows what luck is worth."""

    search = "null"
    title = "Null"

    tries: int = field(default=20, metadata={"min": 0})

    def try_texts(self, result: Record, target: Target, session: Session) -> Record:
        """Resubmit the clean text until an answer is wrong, as a naive search in effect does."""
        if result.outcome == "skipped":
            return result
        lucky = False
        tries = 0
        while session.checker.drawn and not lucky and tries < self.tries:
            lucky = session.checker.errs_once(target.text, target, ("null", target.seed), tries)
            tries += 1
        prediction = session.checker.prediction(target.text, target, target.seed)
        unconfirmed = lucky and target.is_right(prediction)
        result = structs.replace(result, queries=1 + tries, unconfirmed=unconfirmed)
        clean = TransferText(target.attacked, ())
        return _after_query(result, clean, prediction, constraint_for(target, self))

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        broken = super().edit_violation(original, candidate, resources)
        return broken or (None if candidate.text == original else "it is not the clean text")


def _after_query(
    result: Record, tried: TransferText, prediction: Answer, constraint: EditConstraint
) -> Record:
    """The result after one more query, of the text `tried`. An earlier success is kept."""
    result = structs.replace(result, queries=result.queries + 1)
    if result.outcome != "failed" or constraint.is_right(prediction, tried.text):
        return result
    success = as_success(result, Candidate(tried.text, tried.edits), prediction, constraint)
    return structs.replace(
        success, queries_to_success=success.queries, stage=tried.stage, window=tried.window
    )


def _allowed_typos(constraint: EditConstraint, with_typos: str) -> str:
    """The text with only those of its typos that the constraint allows."""
    if constraint.allows_all:
        return with_typos
    words = constraint.text.split(" ")
    for place, typo in enumerate(with_typos.split(" ")):
        if typo != words[place] and constraint.allows(
            " ".join([*words[:place], typo, *words[place + 1 :]])
        ):
            words[place] = typo
    return " ".join(words)
