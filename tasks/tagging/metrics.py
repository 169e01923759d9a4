"""Entity-level F1: overall, on unseen words, and on entities that tags cannot hold."""

import math
from collections import Counter

from textsiege.core.examples import Example
from textsiege.core.lexicon import RARE_BELOW, word_form
from textsiege.core.metrics import Answers, Figures, Flag, Metric, Ratio, TaskMetrics
from textsiege.tasks.tagging.entities import Entities, Tagged, entities_in, overlapping, words_in
from textsiege.tasks.tagging.task import Tagging

MIN_F1 = 10
UNSEEN = {"unseen": RARE_BELOW, "never_seen": 1}  # a word counts if training has it less often
COLUMNS = {
    "clean": Metric(
        "F1",
        meaning="Twice the entities that a tagger finds exactly, over the gold and the predicted "
        "ones.",
    ),
    "entity_precision": Metric("Precision%", "further"),
    "entity_recall": Metric("Recall%", "further"),
    "unseen_f1": Metric("Unseen F1", "further"),
    "never_seen_f1": Metric("Never-seen F1", "further"),
    "nested_recall": Metric("Nested recall%", "further"),
    "discontinuous_recall": Metric("Discontinuous recall%", "further"),
}
FLAGS = {
    "guessing": Flag(
        f"its F1 is under {MIN_F1}, so it finds next to nothing",
        "Check the types, or train longer or with another seed.",
        of_defender=True,
        excludes_from_ranking=True,
    )
}
SCOPE_NOTES = {
    "context": "edits only words outside the entities. A predicted entity that lies wholly on "
    "edited words is no mistake, since it may be real",
    "entity-typo": "allows one typo in each entity word of 4 or more letters. A recipe that "
    "swaps words makes typos there instead",
    "entity-swap": "replaces whole entities by other names of their type, whatever the recipe",
}


class TaggingMetrics(TaskMetrics[Tagging]):
    scope_notes = SCOPE_NOTES
    measure = "Sentence accuracy"
    score_name = "f1"
    marks_text = True
    columns = COLUMNS
    flags = FLAGS
    note = (
        "F1 is over the entities of the whole test split. A sentence is right if all its "
        "entities are found, and no other. Aua% is the share of the sample that stays right"
    )

    def counts(self, answer: Entities | None, label: Entities) -> dict[str, int]:
        gold, found = entities_in(label), entities_in(answer or [])
        counts = {"gold": len(gold), "found": len(found), "matches": len(gold & found)}
        gapped = {entity for entity in gold if entity.spans[1:]}
        for name, part in (("nested", overlapping(gold)), ("discontinuous", gapped)):
            counts |= {name: len(part), f"{name}_matches": len(part & found)}
        return counts

    def text_counts(self, example: Example, scores: Tagged | None) -> dict[str, int]:
        if not (seen := self.task.lexicon and self.task.lexicon.training_counts):
            return {}
        times = [seen[word_form(word)] for word in words_in(str(example.text))]
        sides = example.label, self.task.answers.decide(scores) if scores else []
        counts: dict[str, int] = {}
        for name, below in UNSEEN.items():
            gold, found = (
                {each for each in entities_in(side) if min(times[n] for n in each.places) < below}
                for side in sides
            )
            counts |= {name: len(gold) + len(found), f"{name}_matches": len(gold & found)}
        return {name: count for name, count in counts.items() if count}

    def shares(self, totals: Counter[str]) -> dict[str, Ratio]:
        return {
            "clean": Ratio(2 * totals["matches"], totals["gold"] + totals["found"]),
            "entity_precision": Ratio(totals["matches"], totals["found"]),
            "entity_recall": Ratio(totals["matches"], totals["gold"]),
            **{f"{name}_f1": Ratio(2 * totals[f"{name}_matches"], totals[name]) for name in UNSEEN},
            **{
                f"{name}_recall": Ratio(totals[f"{name}_matches"], totals[name])
                for name in ("nested", "discontinuous")
            },
        }

    def confidence(self, logits: list[float]) -> float:
        return 1 / (1 + math.exp(-logits[0]))

    def group_of(self, label: Entities) -> str:
        return "any entity"

    def model_flags(self, answers: Answers, figures: Figures) -> set[str]:
        return {"guessing"} if figures.get("clean", 0) < MIN_F1 else set()
