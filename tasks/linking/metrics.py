"""Accuracy, macro F1, and how often the gold entry is among the candidates."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from textsiege.core.examples import Example
from textsiege.core.metrics import REPEATS, Answers, Metric, Ratio, TaskMetrics
from textsiege.tasks.linking.knowledge import Ranked, golds_in
from textsiege.tasks.linking.task import Linking

COLUMNS = {
    "clean": Metric("Clean%"),
    "candidate_recall": Metric("Candidate recall%", "further"),
    "macro_f1": Metric("Macro F1", "overall"),
}
SCOPE_NOTES = {
    "mention": "allows one typo in each word of 4 or more letters, but none in a number, and none "
    "that gives another entry's name",
    "acronym": "spares the acronym and its long form, and spells out no other candidate",
}


class LinkingMetrics(TaskMetrics[Linking]):
    """It has no `confidence`, since rankers' scores have no common scale."""

    scope_notes = SCOPE_NOTES
    columns = COLUMNS
    note = (
        "Clean% is on the whole test split, where a gold that is not among the candidates is a "
        "mistake. Candidates are listed anew for each edit. Aua% is accuracy under attack on "
        "the sample"
    )

    def text_counts(self, example: Example, scores: Ranked | None) -> dict[str, int]:
        counts = {REPEATS: 1} if example.id in (self.task.repeats or ()) else {}
        if scores is not None and scores.is_whole_list:
            is_listed = any(gold in scores.candidates for gold in golds_in(example.label))
            counts |= {"lists": 1, "listed": int(is_listed)}
        return counts

    def shares(self, totals: Counter[str]) -> dict[str, Ratio]:
        recall = Ratio(totals["listed"], totals["lists"])
        return super().shares(totals) | {"candidate_recall": recall}

    def overall_figures(self, answers: Answers) -> dict[str, float]:
        """Over the entries that occur as gold, as in GLADIS. Of several, the one given counts."""
        answers = [
            (answer, answer if answer in golds_in(label) else golds_in(label)[0])
            for answer, label in answers
        ]
        given, gold = (Counter(side) for side in zip(*answers, strict=True))
        right = Counter(label for answer, label in answers if answer == label)
        scores = (2 * right[entry] / (given[entry] + gold[entry]) for entry in gold)
        return {"macro_f1": 100 * fmean(scores)}

    def group_of(self, label: str) -> str:
        return "any entry"

    def chance_level(self, labels: Sequence[str]) -> float:
        sizes = Counter(gold for label in labels for gold in golds_in(label))
        return max(sizes.values()) / len(labels) if len(sizes) > 1 else 0.0
