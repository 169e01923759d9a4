"""The search only proposes. A success counts once its edits are replayed and checked here."""

from collections.abc import Sequence
from typing import Any

from textsiege.attackers.adapter.build import constraints
from textsiege.attackers.adapter.constraints import (
    PreTransformationConstraint,
    SentenceSimilarity,
    word_allowance,
)
from textsiege.attackers.adapter.edit_sets import places_in, with_changes
from textsiege.attackers.adapter.imports import textattack
from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.adapter.swaps import WordSwap
from textsiege.attackers.adapter.text import QuickText, words_of
from textsiege.attackers.base import Edit
from textsiege.attackers.checks.disguised import check_disguises
from textsiege.attackers.checks.word_changes import changes_between
from textsiege.attackers.fence import Fence
from textsiege.attackers.settings import (
    DisguiseSettings,
    ExhaustiveSettings,
    SearchSettings,
    Settings,
    TyposSettings,
    WordSwapSettings,
)

MAX_PLAIN_CHARACTERS = 4_000  # TextAttack's own text splits every word again for each edit


def edits_of(candidate: Any) -> tuple[Edit, ...]:
    """The word swaps that led to one of TextAttack's texts, first to last."""
    edits = []
    while (previous := candidate.attack_attrs.get("previous_attacked_text")) is not None:
        # A word swapped for punctuation leaves no modified index, so fall back on comparing.
        position = min(
            candidate.attack_attrs["newly_modified_indices"]
            or previous.all_words_diff(candidate)
            or [previous.num_words - 1]
        )
        old = previous.words[position]
        old_end = 0
        for word in previous.words[: position + 1]:
            old_end = previous.text.index(word, old_end) + len(word)
        new_end = len(candidate.text) - (len(previous.text) - old_end)
        edits.append(Edit(position, old, candidate.text[old_end - len(old) : new_end]))
        candidate = previous
    return tuple(reversed(edits))


def check_limits(
    original: str,
    adversarial: str,
    edits: Sequence[Edit],
    settings: Settings,
    resources: Resources,
    fence: Fence | None = None,
) -> str | None:
    """The first limit that the edits break, if any. It needs nothing of the search."""
    if fence and (breach := fence.breach(adversarial)):
        return breach
    if settings.scope == "entity-swap" and settings.edit_kinds:
        return _check_names(original, adversarial, edits, settings)
    if isinstance(settings, WordSwapSettings):
        return _replay_swaps(original, adversarial, edits, settings, resources)
    if isinstance(settings, ExhaustiveSettings) and settings.level == "word":
        return _check_neighbours(original, adversarial, edits, settings, resources)
    if isinstance(settings, DisguiseSettings):
        return check_disguises(original, adversarial, edits, settings)
    if tuple(edits) != changes_between(original, adversarial):
        return "its edits do not give its text"
    if isinstance(settings, TyposSettings):
        return settings.broken_rule(original, adversarial, bool(fence and not fence.is_open))
    broken = settings.broken_rule(original, adversarial)
    if broken is None and isinstance(settings, SearchSettings):
        return _check_changed_words(original, edits, settings, resources)
    return broken


def _replay_swaps(
    original: str,
    adversarial: str,
    edits: Sequence[Edit],
    settings: WordSwapSettings,
    resources: Resources,
) -> str | None:
    plain = len(original) <= MAX_PLAIN_CHARACTERS  # then it shares no code with the search's text
    first = textattack.shared.AttackedText(original) if plain else QuickText(original)
    share = settings.max_word_share
    if share is not None and len(edits) > word_allowance(share, first.num_words):
        return "it changes too many words"
    limits = constraints(settings, resources)
    swap = WordSwap()
    current = first
    for position, old, new in edits:
        if current.words[position : position + 1] != [old]:
            return "its edits do not fit the text"
        edited = current.replace_word_at_index(position, new)
        edited.attack_attrs["last_transformation"] = swap
        for limit in limits:
            if isinstance(limit, PreTransformationConstraint):
                holds = position in limit(current, swap)
            else:
                reference = first if limit.compare_against_original else current
                holds = bool(limit.call_many([edited], reference))
            if not holds:
                return f"it breaks {type(limit).__name__}"
        current = edited
    return None if current.text == adversarial else "its edits do not give its text"


def _check_names(
    original: str, adversarial: str, edits: Sequence[Edit], settings: Settings
) -> str | None:
    if isinstance(settings, ExhaustiveSettings) and len(edits) > settings.radius:
        return "it changes too many entities"
    words = original.split(" ")
    for position, old, new in edits:
        span = slice(position, position + len(old.split(" ")))
        if words[span] != old.split(" "):
            return "its edits do not fit the text"
        words[span] = new.split(" ")
    return None if " ".join(words) == adversarial else "its edits do not give its text"


def _check_neighbours(
    original: str,
    adversarial: str,
    edits: Sequence[Edit],
    settings: ExhaustiveSettings,
    resources: Resources,
) -> str | None:
    if len(edits) > settings.radius:
        return "it changes too many words"
    unused = {place.word: place for place in places_in(original, settings, resources)}
    changes = []
    for position, old, new in edits:
        place = unused.pop(position, None)
        if not (place and original[place.start : place.stop] == old and new in place.options):
            return "it makes a swap that is not in the set"
        changes.append((place, new))
    return (
        None if with_changes(original, changes) == adversarial else "its edits do not give its text"
    )


def _check_changed_words(
    original: str, edits: Sequence[Edit], settings: SearchSettings, resources: Resources
) -> str | None:
    """The first of the threat model's limits that the edits break, taken from left to right."""
    words = len(words_of(original))
    share = settings.max_word_share
    if share is not None and len(edits) > word_allowance(share, words):
        return "it changes too many words"
    for floor in settings.similarities:
        if words < (floor.window or 0) and not floor.short_texts:
            continue
        current = original.split()
        measure = SentenceSimilarity(floor, resources.encode)
        for position, _, new in edits:
            size = floor.window or len(current)
            start = max(0, min(position - size // 2, len(current) - size))
            before = " ".join(filter(None, current[start : start + size]))
            current[position] = new
            after = " ".join(filter(None, current[start : start + size]))
            vectors = measure.encode([before, after])
            if measure.sim_metric(*vectors.unsqueeze(1)) < floor.threshold:
                return "it breaks SentenceSimilarity"
    return None
