"""What each flag means, and what to do about it. A task adds its own, in `TaskMetrics.flags`."""

from collections import Counter
from typing import NamedTuple

from textsiege.core.manifest import Table
from textsiege.core.metrics import GUESSING, Flag
from textsiege.core.task import Task
from textsiege.reports.run_data import RunData

FAILURE_FLAGS = frozenset({"crashed", "incomplete", "unreliable"})  # the run must be repeated

_USE_THE_SUITE = 'Attacks that follow scores may stall. Go by "label-only", which reads none.'
_RUN_FLAGS = {
    "crashed": Flag(
        "the defender failed",
        "Fix the cause, and run again.",
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "incomplete": Flag(
        "not every example has been attacked, so no rate is given",
        "Run again.",
        excludes_from_ranking=True,
    ),
    "errors": Flag(
        "some searches raised an error, and count as not robust", "Run with --retry-errors."
    ),
    "unreliable": Flag(
        "more than 1% of the examples raised an error",
        "Fix the cause, and run with --retry-errors.",
        excludes_from_ranking=True,
    ),
    "unscored": Flag(
        "it raised an error on some clean test texts, which count as wrong",
        "Fix the cause, and run with --retry-errors.",
        of_defender=True,
    ),
}
_FIGURE_FLAGS = {
    "constant": Flag(
        "Aua% is not clearly above that of always giving the sample's commonest class, which no "
        "attack can change",
        "Use the figures for each class.",
    ),
    "saturated": Flag(
        "its confidence is all but 1, which stalls searches that follow probabilities",
        _USE_THE_SUITE,
        of_defender=True,
    ),
    "flat": Flag(
        "its mean confidence is within 0.05 of even odds, so its scores may say little",
        _USE_THE_SUITE,
        of_defender=True,
    ),
    "coarse": Flag(
        "its scores take few values, which hides the small gains that searches follow",
        _USE_THE_SUITE,
        of_defender=True,
    ),
    "random": Flag(
        "it scores the same text differently when asked again, and does not declare it, so its "
        "records do not repeat",
        "Declare randomised = True, or remove the noise.",
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "batch": Flag(
        "a text's scores depend on the texts beside it, so the figures do not repeat",
        "Run textsiege check.",
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "randomised": Flag(
        "its verdicts are the majority of 11 fresh runs",
        "Quote its Aua%, and not the naive figure in brackets.",
        of_defender=True,
    ),
    "reconstruction": Flag(
        "it is our reading of a paper that has no public code",
        "Do not cite it as the authors' result.",
        of_defender=True,
    ),
    "control": Flag(
        "it reads only a part of each text, so an attack on the rest cannot touch it",
        "Compare its Clean% with the others', and not its Aua%.",
        of_defender=True,
        excludes_from_ranking=True,
    ),
    "idle": Flag("its defence never came into play", "Train longer.", of_defender=True),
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
        "Rank by an attack that changes less than this one, or else train a better model.",
    ),
    "inexact": Flag(
        "its answers vary, so other draws could break an example that survived",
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
        "Use an attack with more edits.",
    ),
    "no-scores": Flag(
        "its scores show only its labels, which leaves this attack blind, so it gets no figure",
        'Attack it with "standard".',
    ),
    "no-edits": Flag(
        "the attack could hardly edit these texts, so it gets no figure. Its word lists are for "
        "English",
        'Set data.language, use an attack on characters such as "charmer", or give '
        "resources.neighbours.",
    ),
    "uneditable": Flag(
        "on some texts the attack had no edit within its limits; they count as failed searches, "
        "but that is not robustness",
        "Subtract them, or use an attack with more edits.",
    ),
    "long": Flag(
        "of some very long texts, only the start, which the model reads, was searched",
        "Read their word limit as that of the start.",
    ),
    "not-adaptive": Flag(
        "it does not react to the model, so it is no measure of robustness",
        "Use the worst case, with an adaptive attack in it.",
        excludes_from_ranking=True,
    ),
}


class Concern(NamedTuple):
    """One of the few things that flags ask of a reader."""

    label: str
    advice: str
    flags: frozenset[str]


RUN_AGAIN = Concern(
    "run again",
    "some work failed or is missing. Fix the cause, and run again with --retry-errors",
    frozenset(_RUN_FLAGS),
)
NO_MEASURE = Concern("no measure", "the figure does not measure robustness", frozenset())
CONCERNS = (
    RUN_AGAIN,
    Concern(
        "may be lower",
        "the attack was hindered, so a stronger one would leave less",
        frozenset({
            "saturated", "flat", "coarse", "margin-wins", "transfer-wins", "labels-win",
            "few-candidates", "no-scores", "no-edits",
        }),
    ),
    Concern(
        "saw the edits",
        "built against these very edits, so compare the attacks with other edits too",
        frozenset({"saw-attack", "saw-synonyms"}),
    ),
    Concern(
        "near chance",
        "always giving the commonest class would do as well under attack",
        frozenset({"constant"}),
    ),
    Concern("near 0", "every row is too near 0 to rank by", frozenset({"floor"})),
)  # fmt: skip


def concern_of(name: str, flag: Flag) -> Concern | None:
    """None for a flag that is only a remark, and does not change how a figure is read."""
    listed = next((concern for concern in CONCERNS if name in concern.flags), None)
    return listed or (NO_MEASURE if flag.excludes_from_ranking else None)


# The key that sets how strong a defence is: the first of these that it has.
STRENGTH_KEYS = (
    "swap_rate", "max_synonyms", "mask_rate", "masks", "alpha", "epsilon", "level", "amount",
)  # fmt: skip
IDLE_REMEDIES = {
    "level": "The loss stayed above the flooding's level: train longer, or raise level.",
    "share": "The attack gave no text to add: raise share, or choose another attack.",
    "doubt_below": "It took no row for mislabelled: raise doubt_below or negative_epochs.",
    "ease_in": "The model learnt too little for its perturbation to be eased in: train longer.",
}


def flags_for(task: Task) -> dict[str, Flag]:
    """Every flag that this task's results can have, in the order of the notes."""
    return _RUN_FLAGS | task.metrics.flags | _FIGURE_FLAGS


def explain_flag(name: str, defender: str, run: RunData, others_learn: bool) -> str:
    """The flag's note for one defender. Some flags have several causes, each with its fix."""
    flag = flags_for(run.task)[name]
    settings = run.manifest.defender(defender).settings
    parts = [settings, *settings.get("with", ())]
    keys = {key for part in parts for key in part}
    if flag is GUESSING:
        flag = flag._replace(fix=_guessing_fix(parts, others_learn) or flag.fix)
    elif name == "idle":
        used = (key for key in IDLE_REMEDIES if any(part.get(key) is not None for part in parts))
        flag = flag._replace(fix=" Or: ".join(IDLE_REMEDIES[key] for key in used) or flag.fix)
    elif name in ("no-edits", "uneditable") and (limit := _dropping_limit(defender, run)):
        effect = (
            "so it gets no figure" if name == "no-edits" else "and they count as failed searches"
        )
        flag = Flag(
            f"on some texts the attack had edits, and {limit} dropped them all, {effect}",
            "Loosen that limit, or use an attack with other edits.",
        )
    elif name == "saw-attack" and "mimic_epochs" in keys and "attack" not in keys:
        flag = flag._replace(meaning="its mimic was trained on such typos, which flatters it")
    return flag.text


def _dropping_limit(defender: str, run: RunData) -> str | None:
    """The limit that most often left a text with no candidate, if a limit did."""
    cells = (cell for cell in run.manifest.cells if cell.defender == defender)
    records = (record for cell in cells for record in run.stored_records(cell))
    limits = Counter(record.dropped_by for record in records if record.no_candidates)
    return max(limits, key=limits.__getitem__, default=None)


def _guessing_fix(parts: list[Table], others_learn: bool) -> str | None:
    if any(part.get("ease_in") is False for part in parts):
        return "Its perturbation was at full size from the first update. Set ease_in = true."
    if not others_learn:
        return None
    strengths = (next((key for key in STRENGTH_KEYS if key in part), None) for part in parts)
    if keys := " or ".join(dict.fromkeys(filter(None, strengths))):
        return f"Other rows do learn, so this defence is too strong here. Lower its {keys}."
    return None
