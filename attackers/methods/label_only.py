"""A search that reads nothing but the victim's label.

Labels say little far from the boundary, so half of the queries are probes with words left out,
which flip about half of the time. A logistic model of all the answers learns what each word and
candidate is worth, and the other half of the queries try its best guesses within the limits.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from textsiege.attackers.edits import Candidate, max_words
from textsiege.attackers.method import Level
from textsiege.attackers.methods.recipes import DeepWordBug, TextFooler
from textsiege.attackers.methods.word_swap import WordSwapAttack, swap_words
from textsiege.attackers.search import Search
from textsiege.attackers.threats import ResourceSet

QUERIES_PER_WORD = 50  # where the threat model sets no budget
BATCH = 12  # probes, and as many guesses
FITTING_STEPS = 25
# Prior variances, in logits: of the bias, a word, editing a word at all, and one candidate.
PRIORS = (9.0, 4.0, 1.0, 2.0)
WORD_PRIOR_MEAN = 0.3
KEPT, DROPPED = -1, -2  # in place of a candidate's number


@dataclass(frozen=True)
class LabelOnly(WordSwapAttack):
    """Learn from the labels alone which edits matter, for a victim whose scores are no use."""

    search = "labels"
    title = "Label-only"
    config_only = ("level",)
    always_spends_budget = True

    level: Level = "word"

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        if self.level == "word":
            return TextFooler().recipe(resources)
        return DeepWordBug().recipe(resources) | {"edits": "character-draws", "candidates": 50}

    @property
    def variants(self) -> list[str]:
        return ["character"] if self.level == "character" else []

    def find(self, search: Search) -> list[Candidate]:
        options = self.swaps_by_word(search)
        if not options:
            return []
        goal = search.goal
        words = search.text.words
        most = max_words(self.max_word_share, len(words))
        model = _LabelModel(len(words), options)
        keep_share = 0.5  # of a probe's unedited words
        limit = goal.query_budget if self.queries_per_word else QUERIES_PER_WORD * len(words)

        def swaps(choice: np.ndarray) -> dict[int, str]:
            edited = np.flatnonzero(choice >= 0).tolist()
            return {index: options[index][choice[index]] for index in edited}

        def probe_text(choice: np.ndarray) -> str:
            new_words = swaps(choice)
            present = np.flatnonzero(choice != DROPPED).tolist()
            return " ".join(new_words.get(index, words[index]) for index in present)

        while goal.num_queries < limit:
            guesses = [model.guess(most, (rank + 1) / BATCH) for rank in range(BATCH)]
            texts = [swap_words(search, swaps(guess)).text for guess in guesses]
            held = goal.margins_of(texts) < 0
            for number in np.flatnonzero(~held)[:2]:
                if candidate := _prune(search, swaps(guesses[number])):
                    return [candidate]
            probes = [model.guess(np.random.randint(1, most + 1), 1) for _ in range(BATCH)]
            for probe in probes:
                probe[(probe == KEPT) & (np.random.rand(len(words)) > keep_share)] = DROPPED
            probes_held = goal.margins_of(list(map(probe_text, probes)), are_candidates=False) < 0
            if len(probes_held) == BATCH:
                keep_share = float(
                    np.clip(keep_share + 0.4 * (0.6 - probes_held.mean()), 0.05, 0.95)
                )
                model.learn(guesses + probes, np.concatenate([held, probes_held]))
        goal.candidates = min(goal.candidates, int(model.sizes.sum()))  # the guesses repeat them
        return search.fallback_candidate(swap_words(search, swaps(model.guess(most, 0))))


class _LabelModel:
    """The log-odds that the label holds, as a sum over what a text contains."""

    def __init__(self, words: int, options: dict[int, list[str]]) -> None:
        sizes = np.array([len(options.get(index, ())) for index in range(words)])
        self.words = words
        self.sizes = sizes
        self.starts = 1 + 2 * words + sizes.cumsum() - sizes
        counts = (1, words, words, sizes.sum())
        self.prior_variance = np.repeat(PRIORS, counts)
        self.prior_mean = np.repeat((0, WORD_PRIOR_MEAN, 0, 0), counts)
        self.mean = self.prior_mean.copy()
        self.variance = self.prior_variance.copy()
        self._features: list[np.ndarray] = []
        self._held: list[bool] = []

    def learn(self, choices: list[np.ndarray], held: np.ndarray) -> None:
        from scipy.special import expit

        for choice in choices[: len(held)]:
            edited = np.flatnonzero(choice >= 0)
            kept_columns = 1 + np.flatnonzero(choice == KEPT)
            edited_columns = 1 + self.words + edited
            swap_columns = self.starts[edited] + choice[edited]
            self._features.append(np.concatenate([[0], kept_columns, edited_columns, swap_columns]))
        self._held += held.tolist()
        columns = np.concatenate(self._features)
        size = len(self.mean)
        lengths = np.array(list(map(len, self._features)))
        rows = np.arange(len(lengths)).repeat(lengths)
        for _ in range(FITTING_STEPS):
            chances = expit(np.bincount(rows, self.mean[columns]))
            curvature = (chances * (1 - chances))[rows]
            slope = np.bincount(columns, (self._held - chances)[rows], size)
            slope -= (self.mean - self.prior_mean) / self.prior_variance
            # A row's features move together, so each may take only its share of a Newton step.
            bound = np.bincount(columns, np.maximum(curvature, 0.02) * lengths[rows], size)
            self.mean += slope / (bound + 1 / self.prior_variance)
        self.variance = 1 / (np.bincount(columns, curvature, size) + 1 / self.prior_variance)

    def guess(self, edits: int, spread: float) -> np.ndarray:
        """The best `edits` swaps under one draw from the posterior."""
        drawn = self.mean + spread * np.sqrt(self.variance) * np.random.randn(len(self.mean))
        best = np.zeros(self.words, int)
        gains = np.full(self.words, -np.inf)
        for index in np.flatnonzero(self.sizes):
            swap_weights = drawn[self.starts[index] : self.starts[index] + self.sizes[index]]
            best[index] = swap_weights.argmin()
            gains[index] = drawn[1 + index] - drawn[1 + self.words + index] - swap_weights.min()
        choice = np.full(self.words, KEPT)
        chosen = np.argsort(-gains, kind="stable")[: min(edits, np.count_nonzero(self.sizes))]
        choice[chosen] = best[chosen]
        return choice


def _prune(search: Search, swaps: dict[int, str]) -> Candidate | None:
    """Undo each swap that the wrong label does not need, and give the result if it is allowed."""
    candidates = [swap_words(search, swaps)]
    for index in np.random.permutation(list(swaps)):
        fewer = {other: word for other, word in swaps.items() if other != index}
        if not fewer:
            continue
        candidate = swap_words(search, fewer)
        if (search.goal.margins_of([candidate.text]) > 0).any():
            swaps = fewer
            candidates.append(candidate)
    # A randomised victim's label is surest with all the swaps.
    for candidate in dict.fromkeys([candidates[-1], candidates[0]]):
        if search.is_allowed(candidate) and search.goal.ends_search(candidate.text):
            return candidate
    return None
