"""How well word vectors follow people's judgements, and lead from a typo to its word."""

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.stats import spearmanr

CLUSTERINGS = 20


def similarity(first: np.ndarray, second: np.ndarray, judged: list[float]) -> float:
    """Spearman's correlation of the pairs' cosines with their scores, times 100."""
    return 100 * spearmanr((_unit(first) * _unit(second)).sum(axis=1), judged).statistic


def purity(vectors: np.ndarray, categories: list[str]) -> float:
    """The share of words in their cluster's commonest category: a mean over k-means runs."""
    pure_counts = []
    for seed in range(CLUSTERINGS):
        _, clusters = kmeans2(_unit(vectors), len(set(categories)), 30, minit="++", seed=seed)
        pure_counts.append(pd.crosstab(clusters, np.array(categories)).max(axis=1).sum())
    return float(100 * np.mean(pure_counts) / len(categories))


def found_within(typos: np.ndarray, rows: np.ndarray, originals: list[int], top: int) -> float:
    """The share of typos whose original is among the `top` rows nearest to them."""
    cosines = _unit(typos) @ _unit(rows).T
    to_original = cosines[np.arange(len(typos)), originals]
    return float(100 * np.mean((cosines > to_original[:, None]).sum(axis=1) < top))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
