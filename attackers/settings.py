"""A recipe under a threat model, resolved to plain values that are stored with its results."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

Preset = Literal["li2021", "li2021-code", "stock"]
ResourceSet = Literal["portable", "reference"]
Edits = Literal[
    "neighbours", "bugs", "wordnet", "characters", "character-draws", "bert-attack", "bae", "own"
]

PRESETS: dict[Preset, str] = {
    "li2021": "The recipe plus the limits of Li et al. (2021) on words, candidates, similarity "
    "and queries.",
    "li2021-code": "As li2021, with the edits of that paper's released code.",
    "stock": "TextAttack's recipe unchanged, with no query budget.",
}


@dataclass(frozen=True)
class Threat:
    """A preset, and any of its limits overridden."""

    preset: Preset = "li2021"
    max_word_share: float | None = field(default=None, metadata={"above": 0, "max": 1})
    max_candidates: int | None = field(default=None, metadata={"min": 1})
    min_similarity: float | None = field(default=None, metadata={"min": -1, "max": 1})
    queries_per_word: int | None = field(default=None, metadata={"min": 1})


@dataclass(frozen=True)
class Similarity:
    """A floor on sentence similarity, for the whole text or a window of words round the edit."""

    threshold: float
    metric: Literal["cosine", "angular"] = "cosine"
    window: int | None = None  # a shorter text is not checked
    against: Literal["original", "previous"] = "original"


# Thresholds do not carry over between encoders. The portable ones pass about 95% of the edits
# that the Universal Sentence Encoder accepted in public attack logs (docs/protocol.md).
SIMILARITIES: dict[ResourceSet, dict[str, Similarity]] = {
    "reference": {
        "textfooler": Similarity(0.840845057, "angular", 15, "previous"),
        "textbugger": Similarity(0.8, "angular"),
        "bert-attack": Similarity(0.2),
        "bae": Similarity(0.936338023, window=15),
    },
    "portable": {
        "textfooler": Similarity(0.8, window=15, against="previous"),
        "textbugger": Similarity(0.65),
        "bert-attack": Similarity(0.2),
        "bae": Similarity(0.9, window=15),
    },
}


@dataclass(frozen=True)
class Settings:
    edits: Edits
    ranking: Literal["delete", "unk", "weighted-saliency"]
    candidates: int = 0  # how many neighbours, predictions or draws the edits ask for
    stopwords: Literal["general", "textfooler"] = "general"
    min_word_cosine: float | None = None
    same_part_of_speech: bool = False
    max_edit_distance: int | None = None
    max_share_by_position: float | None = None  # TextAttack's own count of changed words
    similarities: tuple[Similarity, ...] = ()
    max_word_share: float | None = None
    max_candidates: int | None = None
    queries_per_word: int | None = None
    max_combinations: int | None = None  # of a many-piece word's predictions, in BERT-Attack
    keep_passed_over: bool = False  # count a success that the greedy search scored and left

    @property
    def uses_masked_lm(self) -> bool:
        return self.edits in ("bert-attack", "bae")


@dataclass(frozen=True)
class OwnSettings(Settings):
    """A class of its own, since a new field of `Settings` would change every stored key."""

    attack: Any = None  # the user's `Attack`


def with_preset_limits(threat: Threat, resources: ResourceSet) -> Threat:
    """Fill in the preset's value for each limit that is not overridden."""
    if threat.preset == "stock":
        return threat
    similarity = SIMILARITIES[resources]["textfooler"].threshold
    return Threat(
        threat.preset,
        threat.max_word_share or 0.3,
        threat.max_candidates or 50,
        similarity if threat.min_similarity is None else threat.min_similarity,
        threat.queries_per_word or threat.max_candidates or 50,
    )


def limited(settings: Settings, threat: Threat, resources: ResourceSet) -> Settings:
    """Add the threat model's limits. One that the recipe also sets replaces the recipe's."""
    threat = with_preset_limits(threat, resources)
    window = SIMILARITIES[resources]["textfooler"]
    if threat.preset != "stock":
        settings = replace(settings, keep_passed_over=True, min_word_cosine=None)
    if threat.max_word_share is not None:
        settings = replace(
            settings, max_word_share=threat.max_word_share, max_share_by_position=None
        )
    if threat.max_candidates is not None:
        # TextBugger's five neighbours are one of its five kinds of edit, not its candidate count.
        asks = settings.candidates and settings.edits != "bugs"
        candidates = threat.max_candidates if asks else settings.candidates
        settings = replace(settings, max_candidates=threat.max_candidates, candidates=candidates)
    if threat.min_similarity is not None:
        others = [each for each in settings.similarities if each != window]
        # The window goes first: it is the stricter check, and the cheaper to encode.
        floors = (replace(window, threshold=threat.min_similarity), *others)
        settings = replace(settings, similarities=floors)
    return replace(settings, queries_per_word=threat.queries_per_word)
