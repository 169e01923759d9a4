"""The page's own glossary, for a reader who has seen none of the docs."""

from textsiege.reports.run_data import RunData

TERMS = {
    "Clean%": "Accuracy on the whole test split, with no attack.",
    "Aua%": "Accuracy under attack: the share of the sample that stays right. Higher is better. A "
    "stronger attack could lower it.",
    "Worst case": "An example counts only if it survives every attack.",
    "Worst class": "Where the classes are unequal: the worst case of the one that stands least.",
    "Within N words": "A success counts only if it changes at most that many words.",
    "Suc%": "Of the examples that the model had right, the share that the attack broke.",
    "#Query": "The mean number of texts that the attack had the model score, for one example.",
}
METRICS = {
    "F1": "Twice the entities that a tagger finds exactly, over the gold and the predicted ones.",
    "Recall%": "The share of the test split's positives that a detector flags, with no attack.",
    "FPR%": "The false-positive rate: the share of the negatives that it flags. Lower is better.",
}
PRESETS = {
    "li2021": "The attacks' limits, from Li et al. (2021): at most 30% of the words changed, 50 "
    "candidates and 50 queries a word, and a floor on the similarity to the original.",
    "li2021-code": "As the limits of Li et al. (2021), with the edits of that paper's code.",
    "stock": "Each attack keeps the limits of its TextAttack recipe, and has no query budget.",
    "strict": "The attacks' limits, from Morris et al. (2020), which allow only close synonyms.",
}
RESOURCES = {
    "portable": "Word lists and a sentence encoder that install anywhere, and not the papers'.",
    "reference": "The word vectors and the sentence encoder that the papers used.",
}


def terms_of(runs: list[RunData]) -> dict[str, str]:
    configs = [run.manifest.config for run in runs]
    used = {config["threat"]["preset"] for config in configs}
    used |= {config["resources"]["set"] for config in configs}
    used |= {metric.title for run in runs for metric in run.task.shown.values()}
    optional = METRICS | PRESETS | RESOURCES
    return TERMS | {name: text for name, text in optional.items() if name in used}
