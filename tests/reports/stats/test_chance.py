import pytest

from textsiege.reports.stats.chance import constant_would_do
from textsiege.tasks.classification.task import Classification


@pytest.mark.parametrize(
    ("sizes", "standing", "flagged"),
    [
        ((180, 20), (180, 1), True),
        ((100, 100), (100, 0), True),
        ((100, 0), (100, 0), True),
        ((180, 20), (180, 19), False),  # clearly above the 90% of a constant
        ((10, 10), (7, 7), False),
        ((100, 100), (70, 70), False),
        ((100, 100), (10, 10), False),  # a low figure flatters nobody
        ((50, 50, 50, 50), (13, 13, 13, 13), False),
    ],
)
def test_only_an_aua_that_flatters_is_flagged(sizes, standing, flagged):
    labels = [label for label, size in enumerate(sizes) for _ in range(size)]
    survived = [n < count for size, count in zip(sizes, standing, strict=True) for n in range(size)]
    task = Classification(tuple(map(str, range(len(sizes)))))
    assert constant_would_do(labels, survived, task) == flagged
