"""Accuracy after matching clusters to classes, and the usual scores of a clustering."""

from collections import Counter
from statistics import fmean, harmonic_mean

from textsiege.core.metrics import Answers, Metric
from textsiege.tasks.classification.metrics import ClassificationMetrics
from textsiege.tasks.discovery.task import Discovery

NO_CLUSTER = -1  # of an example that raised an error
COLUMNS = {
    "clean": Metric("Clean%"),
    "b3_precision": Metric(
        "B³ precision",
        "overall",
        meaning="For each example, the share of its cluster that has its class, averaged.",
    ),
    "b3_recall": Metric(
        "B³ recall",
        "overall",
        meaning="For each example, the share of its class that is in its cluster, averaged.",
    ),
    "b3_f1": Metric("B³ F1", "overall", meaning="The harmonic mean of B³ precision and recall."),
    "v_measure": Metric(
        "V-measure",
        "overall",
        meaning="The harmonic mean of how pure the clusters are, and how whole each class is.",
    ),
    "ari": Metric(
        "ARI",
        "overall",
        meaning="The adjusted Rand index: how far pairs are grouped by class. 0 is chance.",
    ),
}


class DiscoveryMetrics(ClassificationMetrics[Discovery]):
    columns = COLUMNS
    note = (
        "Only new relations are tested. Clean% is accuracy once clusters are matched to them, "
        "one to one, on validation data. Aua% is that accuracy under attack on the sample"
    )

    def overall_figures(self, answers: Answers) -> dict[str, float]:
        from sklearn.metrics import adjusted_rand_score, v_measure_score

        clusters = [NO_CLUSTER if answer is None else answer for answer, _ in answers]
        labels = [label for _, label in answers]
        precision, recall = _b_cubed(clusters, labels), _b_cubed(labels, clusters)
        return {
            "b3_precision": 100 * precision,
            "b3_recall": 100 * recall,
            "b3_f1": 100 * harmonic_mean([precision, recall]),
            "v_measure": 100 * v_measure_score(labels, clusters),
            "ari": 100 * adjusted_rand_score(labels, clusters),
        }


def _b_cubed(groups: list[int], others: list[int]) -> float:
    """The mean share of a row's group that is also in its group of the other partition."""
    pairs = list(zip(groups, others, strict=True))
    sizes, shared = Counter(groups), Counter(pairs)
    return fmean(shared[pair] / sizes[pair[0]] for pair in pairs)
