"""A recipe under a threat model, resolved to plain values that are stored with its results."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from textsiege.core.stored import LATER

Score = Literal["probability", "margin"]
Level = Literal["word", "character"]
Search = Literal[
    "greedy", "labels", "gradient", "charmer", "textattack", "cascade", "transfer", "typos", "null"
]
ResourceSet = Literal["portable", "reference"]
Edits = Literal[
    "neighbours",
    "bugs",
    "wordnet",
    "characters",
    "character-draws",
    "bert-attack",
    "bae",
    "insertions",
    "synonyms",
    "own",
]


@dataclass(frozen=True)
class Similarity:
    """A floor on sentence similarity, for the whole text or a window of words round the edit."""

    threshold: float
    metric: Literal["cosine", "angular"] = "cosine"
    window: int | None = None  # a shorter text is not checked
    against: Literal["original", "previous"] = "original"
    short_texts: bool = field(default=False, metadata=LATER)  # check those too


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
    search: Search = field(default="greedy", metadata=LATER)
    score: Score = field(default="probability", metadata=LATER)
    naive_search: bool = field(default=False, metadata=LATER)
    attack: Any = field(default=None, metadata=LATER)  # a user's `Attack`
    recipe: str | None = field(default=None, metadata=LATER)  # TextAttack's, as module:Class
    # Steps, positions and alphabet.
    charmer: tuple[int, int, str] | None = field(default=None, metadata=LATER)
    typos: tuple[tuple[float, ...], int] | None = field(default=None, metadata=LATER)  # rates, seed
    # Of a suite, or a transfer's sources.
    stages: tuple[tuple[str, "Settings"], ...] = field(default=(), metadata=LATER)

    @property
    def level(self) -> Level:
        return "character" if self.edits in ("bugs", "characters", "character-draws") else "word"

    @property
    def edits_words(self) -> bool:
        """Otherwise its edits are worked out from the two texts."""
        return self.search in ("greedy", "labels", "gradient")

    @property
    def uses_masked_lm(self) -> bool:
        own = self.edits in ("bert-attack", "bae", "insertions")
        return own or any(stage.uses_masked_lm for _, stage in self.stages)


def settings_from(stored: dict[str, Any]) -> Settings:
    """Enough to recheck limits: a plug-in's own settings stay plain values."""
    floors = tuple(Similarity(**each) for each in stored["similarities"])
    stages = tuple((name, settings_from(each)) for name, each in stored.get("stages", ()))
    return replace(Settings(**stored), similarities=floors, stages=stages)
