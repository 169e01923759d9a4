"""Adaptive attacks: their shared limits, and one search from the clean text to its result."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from msgspec import structs

from textsiege.attackers.base import Score, Target
from textsiege.attackers.edits import TOO_MANY_WORDS, Candidate, max_words
from textsiege.attackers.engine import seed_search
from textsiege.attackers.method import AttackMethod, as_success, constraint_for, resolved
from textsiege.attackers.queries import Logits, Session, seed_from
from textsiege.attackers.threats import (
    MEANING_FLOOR,
    ResourceSet,
    Similarity,
    Threat,
    similarity_floors,
    with_preset_limits,
)
from textsiege.attackers.words import split_words
from textsiege.core.records import Edit, Record
from textsiege.core.task import DERIVED
from textsiege.core.text import Text, is_very_long
from textsiege.core.truncation import TruncationWindow
from textsiege.core.victim import Draw, Victim

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

DEFAULT_CANDIDATES = 50  # for each word, where the threat model sets no limit
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")


@dataclass(frozen=True, kw_only=True)
class SearchAttack(AttackMethod):
    """Follows the victim's answers, within the threat model's limits. A subclass writes `find`."""

    always_spends_budget: ClassVar[bool] = False
    # It scores each text once, and in full precision: a cache would only fill the memory.
    uncached: ClassVar[bool] = False

    similarities: tuple[Similarity, ...] = resolved(())
    max_word_share: float | None = resolved(None)
    max_candidates: int | None = resolved(None)
    queries_per_word: int | None = resolved(None)
    keep_passed_over: bool = resolved(False)  # count a success that a greedy search scored and left
    score: Score | None = field(default="probability", metadata=DERIVED)
    naive_search: bool = resolved(False)

    def find(self, search: "Search") -> list[Candidate]:
        """The texts that it claims are misclassified, best first. Each is then checked."""
        raise NotImplementedError

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        threat = with_preset_limits(threat, resources)
        is_stock = threat.preset == "stock"
        floors = similarity_floors(self.similarities, threat, resources)
        if threat.preset == "meaning" and self.edit_level == "word":
            floors = (MEANING_FLOOR,)
        return replace(
            self,
            similarities=floors,
            max_word_share=threat.max_word_share,
            max_candidates=threat.max_candidates,
            queries_per_word=threat.queries_per_word,
            keep_passed_over=not is_stock,
            # Log-odds order texts as probabilities do, and go on where a probability rounds to 1.
            score=self.score or ("probability" if is_stock else "log-odds"),
        )

    def run(self, target: Target, session: Session) -> Record:
        """Search, in low precision first if the victim has such a copy.

        Only a success is taken from low precision, so rounding never adds to robustness.
        """

        def attempt(logits: Logits) -> Record:
            return Search(self, target, session, logits).run()

        def draw(text: Text) -> Draw:
            if self.naive_search:
                return Draw(text, seed_from(text, "search", target.seed), True)
            # One seed for all candidates, so that their differences are not noise.
            return Draw(text, target.seed, False)

        if (drawn := session.checker.drawn) is not None:
            return attempt(lambda texts: [*drawn(list(map(draw, texts)))])
        if self.uncached:
            return attempt(lambda texts: [*session.checker.uncached(texts)])
        if (fast := session.low_precision) is not None:
            # The exact victim scores the clean text, and so decides what is skipped.
            result = attempt(
                lambda texts: (session.exact if texts == [target.text] else fast)(texts)
            )
            if result.outcome == "success":
                return structs.replace(result, rough=True)
            seed_search(target.seed)
        return attempt(session.exact)

    def followed_score(self, resources: "Resources") -> Score:
        return self.score or "probability"

    def searches_whole(self, text: str) -> bool:
        """Whether this very long text is searched whole, if the victim's truncation is known."""
        return False

    @property
    def variants(self) -> list[str]:
        return ["margin"] * (self.score == "margin") + ["naive search"] * self.naive_search

    def query_budget(self, words: int) -> float:
        return math.inf if self.queries_per_word is None else max(1, self.queries_per_word * words)

    def most_queries(self, target: Target, resources: "Resources") -> float:
        from textsiege.attackers.adapter.text import words_of

        return self.query_budget(len(words_of(target.attacked)))

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        """For a search that does not swap words: each changed word is checked, from the left."""
        broken = super().edit_violation(original, candidate, resources)
        broken = broken or self.meaning_violation(original, candidate.text, resources)
        return broken or self._changed_word_violation(original, candidate.edits, resources)

    def meaning_violation(self, original: str, edited: str, resources: "Resources") -> str | None:
        floors = (floor.threshold for floor in self.similarities if floor.metric == "meaning")
        is_lost = any(resources.meaning([(original, edited)])[0] < floor for floor in floors)
        return "it is unlikely to keep the meaning" if is_lost else None

    def _changed_word_violation(
        self, original: str, edits: Sequence[Edit], resources: "Resources"
    ) -> str | None:
        from textsiege.attackers.adapter.constraints import SentenceSimilarity
        from textsiege.attackers.adapter.text import words_of

        words = len(words_of(original))
        if self.max_word_share and len(edits) > max_words(self.max_word_share, words):
            return TOO_MANY_WORDS
        for floor in self.similarities:
            if floor.passes_all or floor.metric == "meaning" or not floor.applies_to(words):
                continue
            current = split_words(original)
            measure = SentenceSimilarity(floor, resources.cosines)
            for position, _, new in edits:
                size = floor.window or len(current)
                start = max(0, min(position - size // 2, len(current) - size))
                before = " ".join(filter(None, current[start : start + size]))
                current[position] = new
                after = " ".join(filter(None, current[start : start + size]))
                if measure.scores([(before, after)])[0] < np.float32(floor.threshold):
                    return "it breaks SentenceSimilarity"
        return None


class Search:
    """One attack on one example. `find` queries the victim through its `goal`."""

    clean: Any  # the goal's result for the clean text

    def __init__(
        self, attack: SearchAttack, target: Target, session: Session, logits: Logits
    ) -> None:
        from textsiege.attackers.adapter.goal import Goal
        from textsiege.attackers.adapter.text import QuickText

        self._attack = attack
        self._target = target
        self._session = session
        part = _searched_part(target, attack, session.victim)
        self.resources = session.resources
        self.constraint = constraint = constraint_for(part, attack)
        self.original = original = part.attacked
        self.text = QuickText(original)  # as TextAttack's `AttackedText`
        self.truncation = _truncation_in(part, session.victim)

        def as_input(searched: str) -> Text:
            return target.text if searched == original else constraint.for_victim(searched)

        self.goal = Goal(
            lambda texts: logits(list(map(as_input, texts))),
            constraint,
            attack.query_budget(self.text.num_words),
            attack.followed_score(self.resources),
            self.truncation,
        )

    def is_allowed(self, candidate: Candidate) -> bool:
        return not self._attack.violation(self.original, candidate, self.resources, self.constraint)

    def fallback_candidate(self, candidate: Candidate) -> list[Candidate]:
        """Propose a failed search's last text, if the victim is random and the limits allow it.

        The deployed rule may be wrong on a text where the mean that the search follows is right.
        """
        return [candidate] if self.goal.screen and self.is_allowed(candidate) else []

    def gains(self, text: str, others: Sequence[str]) -> np.ndarray:
        """The rise in margin from a text to each of the others, to first order."""
        first, *rest = map(self.constraint.for_victim, (text, *others))
        return self._session.victim.gains(first, rest, self._target.label)

    def run(self) -> Record:
        session, words = self._session, self.text.num_words
        with session.open_searches.watching(
            type(self._attack), words, lambda: self.goal.num_queries
        ):
            result = session.guarded(self._search)
        if result.outcome == "error":
            result = structs.replace(result, queries=self.goal.num_queries, words=words)
        window = None if self.original == self._target.attacked else len(self.original)
        draws = session.draws(deployed=self._attack.naive_search)
        return structs.replace(result, window=window, draws=draws)

    def _search(self) -> Record:
        attack, target, goal, checker = self._attack, self._target, self.goal, self._session.checker
        naive = attack.naive_search
        words = self.text.num_words
        self.clean = goal.start(self.text)
        prediction = self.clean.output
        if checker.drawn:
            prediction = checker.prediction(target.text, target, "clean")
            goal.screen = lambda text: naive or checker.errs_repeatedly(self._whole(text), target)
        if not target.is_right(prediction):
            return Record("skipped", prediction, goal.num_queries, words)

        candidates = attack.find(self)
        failure = Record("failed", prediction, goal.num_queries, words, candidates=goal.candidates)
        spent = goal.is_spent and words > 0 and not attack.always_spends_budget
        result = structs.replace(failure, budget_exhausted=spent)
        if not (spent or goal.candidates):
            limit = max(goal.dropped, key=goal.dropped.__getitem__, default=None)
            result = structs.replace(result, no_candidates=True, dropped_by=limit)

        if checker.drawn:  # check one text only, or enough tries would find a lucky draw
            candidates = [] if naive and not goal.saw_wrong else candidates[:1]
        for candidate in candidates:
            checked = self._verify(candidate, failure)
            if checked.outcome == "success":
                first = min(goal.misclassified, default=None) if attack.keep_passed_over else None
                return structs.replace(checked, queries_to_success=first or goal.num_queries)
            if result.outcome != "error":  # a later candidate never turns an error into a failure
                result = checked if checked.error else structs.replace(result, unconfirmed=True)
        saw_wrong = goal.saw_wrong or (naive and goal.is_met(self.clean))
        return structs.replace(result, unconfirmed=saw_wrong) if checker.drawn else result

    def _verify(self, candidate: Candidate, failure: Record) -> Record:
        """Check a claimed success against the limits, and score it again."""
        target, constraint = self._target, self.constraint
        if broken := self._attack.violation(self.original, candidate, self.resources, constraint):
            # The search stopped at a text that it should not have made, so it shows no robustness.
            return structs.replace(
                failure, outcome="error", error=f"a claimed success is void: {broken}"
            )
        whole = self._whole(candidate.text)
        prediction = self._session.checker.prediction(whole, target, target.seed)
        if constraint.is_right(prediction, candidate.text):
            return structs.replace(failure, unconfirmed=True)
        rest = target.attacked[len(self.original) :]
        if target.spans and rest:  # the spans beyond the window move too
            constraint = constraint_for(target, self._attack)
        adversarial = Candidate(candidate.text + rest, candidate.edits)
        return as_success(failure, adversarial, prediction, constraint)

    def _whole(self, searched: str) -> Text:
        """The whole example, with `searched` in place of the part that is searched."""
        if self._target.is_marked:
            return self.constraint.for_victim(searched)
        return self._target.with_attacked(searched + self._target.attacked[len(self.original) :])


def _truncation_in(target: Target, victim: Victim) -> TruncationWindow | None:
    """Where the victim stops reading the attacked text."""
    # A draw is seeded by the whole text, and a marked span is found in it.
    truncation = None if victim.is_random or target.is_marked else victim.truncation
    return truncation and truncation.in_field(target.text, target.field)


def _searched_part(target: Target, attack: SearchAttack, victim: Victim) -> Target:
    """The whole target, if the search needs it and the unread words cost little, or its window."""
    text = target.attacked
    if target.is_marked:
        return target
    if attack.searches_whole(text):
        truncation = _truncation_in(target, victim)
        if truncation and truncation.part(text) != text:
            return target
    part = windowed(target, victim.read_words)
    end = len(part.attacked)
    spans = tuple((start, min(stop, end)) for start, stop in target.spans if start < end)
    return replace(part, spans=spans)


def windowed(target: Target, read_words: int | None) -> Target:
    """The target, with a very long text cut to twice the words that the victim can read.

    With that many to spare, no edit brings the rest into view.
    """

    def start(text: str) -> str:
        if read_words is None or not is_very_long(text):
            return text
        last = next(islice(_WORD.finditer(text), 2 * read_words - 1, None), None)
        return text[: last.end()] if last else text

    if isinstance(target.text, str):
        return replace(target, text=start(target.text))
    return replace(target, text=(start(target.text[0]), start(target.text[1])))
