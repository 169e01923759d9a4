"""Confidence intervals, and paired tests of two defenders on the same examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from textsiege.core.metrics import wilson_interval

LEVEL = 0.05
POWER = 0.8
# As between the defenders of docs/findings.md, under every one-word swap.
USUAL_CHANGED_SHARE = 0.12
USUAL_SEED_SPREAD = 0.01
MEANING_ERROR = 0.4  # in log-odds: of the estimated valid share, for an attack on a new corpus
RESAMPLES = 10_000
POSTERIOR_DRAWS = 20_000
MAX_PARTLY_LABELLED = 0.05


def rate(name: str, count: int, total: int, trials: float | None = None) -> dict[str, float]:
    """A percentage with its 95% Wilson interval, or nothing when the total is 0.

    `trials` is the effective sample size, if that is not the total.
    """
    if total == 0:
        return {}
    sample = (count, total) if trials is None else (count / total * trials, trials)
    low, high = wilson_interval(*sample)
    return {name: 100 * count / total, f"{name}_low": 100 * low, f"{name}_high": 100 * high}


def pooled_rate(name: str, shares: np.ndarray) -> dict[str, float]:
    """The `rate` of a sum of parts over a sum of wholes, given a (part, whole) row per example.

    A sentence's entities are not independent, so the interval uses the effective sample size.
    """
    parts, wholes = shares.T
    count, total = int(parts.sum()), int(wholes.sum())
    if (wholes <= 1).all():
        return rate(name, count, total)
    ratio = count / total
    spread = float(((parts - ratio * wholes) ** 2).sum())
    if spread <= 1e-9:
        return rate(name, count, total, int(np.count_nonzero(wholes)))
    return rate(name, count, total, min(total, ratio * (1 - ratio) * total**2 / spread))


def validity_adjusted_aua(
    size: int, failed: int, validities: Sequence[Sequence[bool | None]]
) -> dict[str, float]:
    """Aua% if successes that changed the true label count as failures, with its interval.

    `validities` says for each broken example whether each success is valid; None is unlabelled.
    The result is empty if too few are labelled.
    """
    known = [any(verdicts) for verdicts in validities if None not in verdicts]
    # Leaving out the partly labelled favours examples with few successes, and so flatters.
    partly = sum(None in verdicts and set(verdicts) != {None} for verdicts in validities)
    if not known or partly > MAX_PARTLY_LABELLED * len(known):
        return {}
    invalid = known.count(False)

    def draw(rng: np.random.Generator) -> np.ndarray:
        return rng.beta(invalid + 0.5, len(known) - invalid + 0.5, POSTERIOR_DRAWS)

    figures = _adjusted_aua("aua_valid", size, failed, len(validities), invalid / len(known), draw)
    return figures | {"labelled": len(known)}


def meaning_adjusted_aua(size: int, failed: int, chances: Sequence[float]) -> dict[str, float]:
    """Aua% if each broken example counts only with its chance of keeping its meaning."""
    broken, kept = len(chances), float(np.mean(chances))

    def draw(rng: np.random.Generator) -> np.ndarray:
        sampled = rng.beta(broken * kept + 0.5, broken * (1 - kept) + 0.5, POSTERIOR_DRAWS)
        error = rng.normal(0, MEANING_ERROR, POSTERIOR_DRAWS)
        return 1 - special.expit(special.logit(sampled) + error)

    figures = _adjusted_aua("aua_meaning", size, failed, broken, 1 - kept, draw)
    return {"meaning_kept": 100 * kept} | figures


def _adjusted_aua(
    name: str,
    size: int,
    failed: int,
    broken: int,
    invalid_share: float,
    draw_invalid_shares: Callable[[np.random.Generator], np.ndarray],
) -> dict[str, float]:
    """Both shares are uncertain, so the interval is of draws from their Jeffreys posteriors."""
    rng = np.random.default_rng(0)
    counts = [failed + 0.5, broken + 0.5, size - failed - broken + 0.5]
    shares = rng.dirichlet(counts, POSTERIOR_DRAWS)
    draws = shares[:, 0] + shares[:, 1] * draw_invalid_shares(rng)
    low, high = 100 * np.quantile(draws, [0.025, 0.975])
    aua = 100 * (failed + broken * invalid_share) / size
    return {name: aua, f"{name}_low": min(low, aua), f"{name}_high": max(high, aua)}


def mcnemar(first_only: int, second_only: int) -> float:
    """The exact two-sided p-value."""
    fewer, more = sorted((first_only, second_only))
    # The binomial distribution's tail, as the incomplete beta function.
    return 1.0 if more - fewer <= 1 else 2 * float(special.betainc(more, fewer + 1, 0.5))


def p_text(p_value: float) -> str:
    return "under 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values with Holm's correction, which bounds the chance of any false positive."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def smallest_gain(examples: int, seeds: int, tests: int) -> float:
    """The gain, in points, that the planned tests would show with a chance of `POWER`."""
    of_examples = USUAL_CHANGED_SHARE / examples
    of_seeds = 2 * USUAL_SEED_SPREAD**2 / seeds if seeds > 1 else 0.0
    variance = of_examples + of_seeds
    freedom = variance**2 / (
        of_examples**2 / max(1, examples - 1) + of_seeds**2 / max(1, 2 * seeds - 2)
    )
    errors = -special.stdtrit(freedom, [LEVEL / 2 / tests, 1 - POWER]).sum()
    # The second term allows for the exact test being conservative.
    return float(100 * (errors * math.sqrt(variance) + (seeds == 1) / examples))


@dataclass(frozen=True)
class Paired:
    """Two sides to compare. Each is True where an example survives, with a row for each seed."""

    before: np.ndarray
    after: np.ndarray
    _: KW_ONLY
    usual_seeds: np.ndarray | None = None  # a like row's figures, for sides with one seed each
    shares_weights: bool = False  # seed by seed, one side is built on the other's trained model

    @classmethod
    def of_shares(cls, before: np.ndarray, after: np.ndarray) -> Self:
        """For a ratio of sums, such as recall or F1. A third axis has each part and whole."""
        counted = before[..., 1].any(axis=0) | after[..., 1].any(axis=0)
        if counted.any():
            before, after = before[:, counted], after[:, counted]
        return cls(_influences(before), _influences(after))

    @cached_property
    def changes(self) -> np.ndarray:
        return (self.after.mean(axis=0) - self.before.mean(axis=0)).round(12)

    @cached_property
    def points(self) -> float:
        return round(100 * float(self.changes.mean()), 9)

    @property
    def lost(self) -> int:
        return int((self.changes < 0).sum())

    @property
    def gained(self) -> int:
        return int((self.changes > 0).sum())

    @cached_property
    def p_value(self) -> float:
        """McNemar's p-value, or else Welch's, in which the seeds' spread counts."""
        if self.is_exact:
            return mcnemar(self.lost, self.gained)
        error, freedom = self._error_and_freedom
        return 2 * float(special.stdtr(freedom, -abs(self.points / 100) / error))

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `points`, widened for changes too rare to show in the sample."""
        unseen = 100 * (1 - (LEVEL / 2) ** (1 / len(self.changes)))
        low, high = self._interval_by_spread
        return max(-100, min(low, self.points - unseen)), min(100, max(high, self.points + unseen))

    @property
    def _interval_by_spread(self) -> tuple[float, float]:
        if not self.is_exact:
            # A bootstrap over three seeds would understate their spread.
            error, freedom = self._error_and_freedom
            margin = 100 * error * -float(special.stdtrit(freedom, LEVEL / 2))
            return self.points - margin, self.points + margin
        values, counts = np.unique(self.changes, return_counts=True)
        draws = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), RESAMPLES)
        low, high = np.quantile(100 * draws @ values / counts.sum(), [LEVEL / 2, 1 - LEVEL / 2])
        if self.p_value > LEVEL:  # with few changes, the bootstrap is surer than the exact test
            low, high = min(low, 0), max(high, 0)
        return float(low), float(high)

    def examples_needed(self, tests: int) -> int | None:
        """How many examples would show a true change of this size; None if it takes more seeds."""
        change = abs(self.points) / 100
        size = len(self.changes)
        level_z, power_z = -special.ndtri([LEVEL / 2 / tests, 1 - POWER])
        room = (change / (level_z + power_z)) ** 2 - self._seed_variance
        if room <= 0 or self._seed_variance > self.changes.var() / size:
            return None
        # The second term allows for the exact test being conservative with few changed examples.
        needed = float(np.mean(self.changes**2)) / room + 2 / change
        needed = max(needed, size + 1)
        digits = 1 - int(math.log10(needed))  # to round up to two significant figures
        return round(math.ceil(needed * 10**digits) / 10**digits)

    @property
    def is_exact(self) -> bool:
        """Whether each example has one binary outcome on each side, as McNemar's test needs."""
        return not self.seeds_differ and self.before.dtype == self.after.dtype == bool

    @cached_property
    def seeds_differ(self) -> bool:
        sides = self.before, self.after
        return bool(self._seed_parts) or any((side != side[0]).any() for side in sides)

    @cached_property
    def _seed_parts(self) -> list[tuple[float, int]]:
        """Each side's variance of the mean between seeds, with its degrees of freedom."""
        sides = [side.mean(axis=1) for side in (self.before, self.after)]
        known = sides if self.usual_seeds is None else [*sides, self.usual_seeds]
        varying = [side for side in known if np.ptp(side) > 0]
        if not varying:
            return []
        if self.shares_weights:  # what a seed does to the model that both have cancels out
            gains = sides[1] - sides[0]
            return [(float(np.var(gains, ddof=1)) / len(gains), len(gains) - 1)]
        # A side with one seed is taken to vary as the other does.
        spreads = [side if len(side) > 1 else varying[0] for side in sides]
        parts = [
            (float(np.var(spread, ddof=1)) / len(side), len(spread) - 1)
            for side, spread in zip(sides, spreads, strict=True)
        ]
        if spreads[0] is spreads[1]:
            return [(parts[0][0] + parts[1][0], parts[0][1])]
        return parts

    @property
    def _seed_variance(self) -> float:
        return sum(variance for variance, _ in self._seed_parts)

    @cached_property
    def _error_and_freedom(self) -> tuple[float, float]:
        """Welch's standard error and degrees of freedom, over the examples and seeds together."""
        size = max(2, len(self.changes))
        parts = [(max(1e-12, float(self.changes.var())) / (size - 1), size - 1), *self._seed_parts]
        total = sum(variance for variance, _ in parts)
        return math.sqrt(total), total**2 / sum(
            variance**2 / freedom for variance, freedom in parts
        )


def _influences(shares: np.ndarray) -> np.ndarray:
    """A value for each example, such that their mean is the ratio and varies as it does."""
    parts, wholes = np.moveaxis(shares, -1, 0)
    if (wholes == 1).all():
        return parts.astype(bool)
    mean_whole = wholes.mean(axis=1, keepdims=True).clip(1e-12)
    ratio = parts.mean(axis=1, keepdims=True) / mean_whole
    return ratio + (parts - ratio * wholes) / mean_whole  # the delta method
