"""The class that stands least. Where classes are unequal, the largest one hides it in Aua%."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from textsiege.reports.manifest import ModelEntry
from textsiege.reports.run_data import RunData, withstands

UNEQUAL = 2  # the largest class of the test split, over the smallest
FEWEST_EXAMPLES = 5  # a smaller class would be the worst by chance


def classes_in_sample(run: RunData, model: ModelEntry) -> dict[str, list[str]]:
    """The sampled examples of each class that can be judged. Nothing if the classes are equal."""
    task = run.task_of(run.manifest.cells_of(model)[0])
    predictions = run.predictions[model.predictions]
    classes = dict(
        zip(predictions["example"], map(task.class_of, predictions["label"]), strict=True)
    )
    sizes = Counter(classes.values())
    if not sizes or None in sizes or max(sizes.values()) < UNEQUAL * min(sizes.values()):
        return {}
    members: dict[Any, list[str]] = defaultdict(list)
    for example in run.manifest.data.sample:
        members[classes[example]].append(example)
    counts = sorted(map(len, members.values()))
    fewest = min(FEWEST_EXAMPLES, *counts[-2:])
    return {name: own for name, own in members.items() if len(own) >= fewest}


def worst_class_figures(run: RunData, model: ModelEntry) -> dict[str, Any]:
    """In the worst case over the attacks, which must all be finished."""
    cells = [c for c in run.manifest.cells_of(model) if c.attack in run.worst_case_attacks]
    members = classes_in_sample(run, model)
    standing = {
        name: fmean(all(withstands(run.records[c.key][each]) for c in cells) for each in own)
        for name, own in members.items()
    }
    if not standing:
        return {}
    worst = min(sorted(standing), key=standing.__getitem__)
    return {
        "worst_class": worst,
        "worst_class_aua": 100 * standing[worst],
        "worst_class_n": len(members[worst]),
    }
