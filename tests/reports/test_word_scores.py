import numpy as np
import pytest

from textsiege.reports.word_scores import found_within, purity, similarity


def at_angles(*degrees, length=1):
    return length * np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=1)


def test_similarity_is_the_rank_correlation_of_cosines():
    first, second = at_angles(0, 0, 0, 0), at_angles(10, 20, 30, 40) * [[1], [9], [1], [5]]
    assert similarity(first, second, [9, 5, 2, 1]) == pytest.approx(100)
    assert similarity(first, second, [9, 5, 1, 2]) == pytest.approx(80)  # 1 - 6 * 2 / (4 * 15)


def test_purity_counts_each_cluster_s_commonest_category():
    assert purity(at_angles(0, 1, 2, 180, 181), list("aabbb")) == pytest.approx(80)


def test_a_typo_finds_its_word_by_cosine():
    rows, typos = at_angles(0, 30, 60) * [[1], [9], [1]], at_angles(5, 40)
    assert [found_within(typos, rows, [0, 2], top) for top in (1, 2)] == [50, 100]
