"""Each flag: what it means, and what to do about it."""

from typing import NamedTuple


class Flag(NamedTuple):
    meaning: str
    remedy: str
    of_defender: bool = False  # it describes the defender, and not one attack on it

    @property
    def text(self) -> str:
        return f"{self.meaning}. {self.remedy}"


_USE_THE_SUITE = 'Trust only the figure of the "standard" suite.'
FLAGS = {
    "crashed": Flag("the defender failed", "Mend the cause, and run again.", True),
    "incomplete": Flag("not every example has been attacked, so no rate is given", "Run again."),
    "errors": Flag(
        "some searches raised an error, and count as not robust", "Run with --retry-errors."
    ),
    "unreliable": Flag(
        "more than 1% of the examples raised an error",
        "Mend the cause, and run with --retry-errors.",
    ),
    "unscored": Flag(
        "it raised an error on some clean test texts, which count as wrong",
        "Mend the cause, and run with --retry-errors.",
        True,
    ),
    "guessing": Flag(
        "Clean% is not clearly above that of always giving the commonest class, so Aua% says "
        "nothing about robustness",
        "Check the labels, train longer, or use a larger test split.",
        True,
    ),
    "false-alarms": Flag(
        "it clearly flags over twice the share of negatives that was wanted, or that another row "
        "flags, so its recall does not compare",
        "Set task.false_positive_rate, with validation data like the test data.",
        True,
    ),
    "no-negatives": Flag(
        "the test data has no negatives, so flagging everything would look perfect",
        "Add some.",
        True,
    ),
    "below-chance": Flag(
        "Clean% is clearly below that of a random guess",
        "The labels are probably swapped. As data.labels, list the data's label for each of the "
        "model's outputs in turn, such as [1, 0].",
        True,
    ),
    "constant": Flag(
        "Aua% is not clearly above that of always giving the sample's commonest class, which no "
        "attack can change",
        "Go by the figures for each class.",
    ),
    "saturated": Flag(
        "its confidence is all but 1, which stalls searches that follow probabilities",
        _USE_THE_SUITE,
        True,
    ),
    "flat": Flag(
        "its mean confidence is within 0.05 of even odds, so its scores may say little",
        _USE_THE_SUITE,
        True,
    ),
    "coarse": Flag(
        "its scores take few values, which hides the small gains that searches follow",
        _USE_THE_SUITE,
        True,
    ),
    "random": Flag(
        "it scores the same text differently when asked again, and does not declare it, so its "
        "records do not repeat",
        "Declare randomised = True, or remove the noise.",
        True,
    ),
    "batch": Flag(
        "a text's scores depend on the texts beside it, so the figures do not repeat",
        "Run textsiege check.",
        True,
    ),
    "randomised": Flag(
        "its verdicts are the majority of 11 fresh runs",
        "Quote its Aua%, and not the naive figure in brackets.",
        True,
    ),
    "reconstruction": Flag(
        "it is our reading of a paper that has no public code",
        "Do not cite it as the authors' result.",
        True,
    ),
    "control": Flag(
        "it reads only a part of each text, so an attack on the rest cannot touch it",
        "Compare its Clean% with the others', and not its Aua%.",
        True,
    ),
    "idle": Flag(
        "its defence never came into play",
        "Train longer.",
        True,
    ),
    "saw-synonyms": Flag(
        "it was built with the synonyms that the attack draws on, which flatters it",
        "Compare an attack with other edits, or give it a file of synonyms of its own.",
    ),
    "saw-attack": Flag(
        "it was trained on this attack's edits, or written against them, which flatters it",
        "Compare an attack with other edits.",
    ),
    "floor": Flag(
        "even the best ranked row keeps next to nothing, so the figure is too near 0 to rank by",
        'Go by Aua% within one to three words, or by "exhaustive" with radius 1. If that is at the '
        "floor too, train a better model or attack more examples.",
    ),
    "inexact": Flag(
        "its answers vary, so other draws could break an example that stood",
        "Read its Aua% as an upper bound.",
    ),
    "margin-wins": Flag(
        "the margin score broke significantly more than the same attack's other score did",
        "Trust the margin's figure.",
    ),
    "transfer-wins": Flag(
        "another model's adversarial texts broke significantly more than the direct attacks did",
        _USE_THE_SUITE,
    ),
    "labels-win": Flag(
        "labels alone broke many examples that the scores could not, so either the scores mislead "
        "or greedy searches are weak on these texts",
        "Disregard other attacks' figures for it.",
    ),
    "lucky": Flag(
        "some searches saw a wrong answer that fresh draws did not repeat, and count as failed",
        "More search_draws, with naive_search off, may turn some into successes.",
    ),
    "unconfirmed": Flag(
        "a claimed success did not hold when scored again, and counts as failed",
        "If there are many, run textsiege check.",
    ),
    "budget": Flag(
        "some searches ran out of queries, and count as failed",
        "Raise threat.queries_per_word to see what more would find.",
    ),
    "few-candidates": Flag(
        "the failed searches had under one candidate for every two words",
        "Go by an attack with more edits.",
    ),
    "no-scores": Flag(
        "its scores show only its labels, which leaves this attack blind, so it gets no figure",
        'Attack it with "standard".',
    ),
    "no-edits": Flag(
        "the attack could hardly edit these texts, so it gets no figure. Its word lists are for "
        "English",
        'Use an attack on characters, such as "charmer", or give resources.neighbours.',
    ),
    "uneditable": Flag(
        "on some texts the attack had no edit within its limits; they count as failed searches, "
        "but that is not robustness",
        "Subtract them, or go by an attack with more edits.",
    ),
    "long": Flag(
        "of some very long texts, only the start, which the model reads, was searched",
        "Read their word limit as that of the start.",
    ),
    "not-adaptive": Flag(
        "it does not react to the model, so it is no measure of robustness",
        "Go by the worst case, with an adaptive attack in it.",
    ),
}
