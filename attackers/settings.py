"""A recipe under a threat model, as plain values. Each kind of search has a class of its own."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, get_args

from rapidfuzz.distance import Levenshtein

from textsiege.core.disguises import Trick
from textsiege.core.text import CHINESE, MAX_ORDINARY_CHARACTERS
from textsiege.core.typos import misspelt

Score = Literal["log-odds", "probability", "margin"]
Level = Literal["word", "character"]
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
    "disguises",
    "names",
    "own",
]
Scope = Literal["context", "entity-typo", "entity-swap"]  # of an attack on a tagger
AnyScope = Scope | Literal["spans", "mention", "acronym"]  # these no config names
Operation = Literal["insert", "delete", "substitute"]
Stages = tuple[tuple[str, "Settings"], ...]  # each with its name


@dataclass(frozen=True)
class Similarity:
    """A floor on sentence similarity, for the whole text or a window of words round the edit."""

    threshold: float
    metric: Literal["cosine", "angular"] = "cosine"
    window: int | None = None  # a shorter text is not checked
    against: Literal["original", "previous"] = "original"
    short_texts: bool = False  # check those too


@dataclass(frozen=True)
class Settings:
    """What the rest of textsiege may ask of any attack."""

    search: ClassVar[str]  # its name in the run folder

    scope: AnyScope | None = field(default=None, kw_only=True)

    @property
    def edit_kinds(self) -> set[Edits]:
        """The kinds of edit that it makes. A plug-in or an external recipe reports none."""
        return set()

    @property
    def level(self) -> Level:
        if self.edit_kinds & {"bugs", "characters", "character-draws", "disguises"}:
            return "character"
        return "word"

    @property
    def uses_masked_lm(self) -> bool:
        return bool(self.edit_kinds & {"bert-attack", "bae", "insertions"})

    @property
    def needs_scores(self) -> bool:
        """Whether a victim that gives only labels leaves its search blind."""
        return isinstance(
            self, GreedySettings | GradientSettings | CharmerSettings | ExternalSettings
        )

    def searches_whole(self, text: str) -> bool:
        """Whether the text is very long, and yet searched whole if the victim's reach is known."""
        return False

    def query_budget(self, words: int) -> float:
        return math.inf

    def of_stage(self, stage: str | None) -> "Settings | None":
        """The settings that a record of this stage was found under, if there is such a stage."""
        return self

    def broken_rule(self, original: str, adversarial: str) -> str | None:
        """Why this attack cannot have made that text, apart from the threat model's limits."""
        return None


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    """A search that follows the victim's answers, within the threat model's limits."""

    always_spends_budget: ClassVar[bool] = False
    # It asks about each text once, and in full precision: a cache would only fill the memory.
    asks_afresh: ClassVar[bool] = False

    similarities: tuple[Similarity, ...] = ()
    max_word_share: float | None = None
    max_candidates: int | None = None
    queries_per_word: int | None = None
    keep_passed_over: bool = False  # count a success that the greedy search scored and left
    score: Score = "probability"
    naive_search: bool = False

    def query_budget(self, words: int) -> float:
        return math.inf if self.queries_per_word is None else max(1, self.queries_per_word * words)


@dataclass(frozen=True)
class WordSwapSettings(SearchSettings):
    """A search that replaces one word at a time, with TextAttack's swaps and constraints."""

    edits: Edits
    ranking: Literal["delete", "unk", "weighted-saliency"]
    candidates: int = 0  # how many neighbours, predictions or draws the edits ask for
    stopwords: Literal["general", "textfooler"] = "general"
    min_word_cosine: float | None = None
    same_part_of_speech: bool = False
    max_edit_distance: int | None = None
    max_share_by_position: float | None = None  # TextAttack's own count of changed words
    max_combinations: int | None = None  # of a many-piece word's predictions, in BERT-Attack
    attack: Any = None  # a user's `Attack`

    @property
    def edit_kinds(self) -> set[Edits]:
        return set() if self.edits == "own" else {self.edits}


class GreedySettings(WordSwapSettings):
    search = "greedy"

    def searches_whole(self, text: str) -> bool:
        # Only `stock` keeps to TextAttack's query counts. An unread word is cheap, unless a plug-in
        # or the segmenter of Chinese reads the whole text for it.
        is_stock = not self.keep_passed_over and self.attack is None
        return is_stock and len(text) > MAX_ORDINARY_CHARACTERS and not CHINESE.search(text)


class LabelOnlySettings(WordSwapSettings):
    search = "labels"
    always_spends_budget = True


class GradientSettings(WordSwapSettings):
    search = "gradient"


@dataclass(frozen=True)
class CharmerSettings(SearchSettings):
    search = "charmer"

    steps: int
    positions: int
    alphabet: str

    @property
    def edit_kinds(self) -> set[Edits]:
        return {"characters"}

    def broken_rule(self, original: str, adversarial: str) -> str | None:
        too_far = Levenshtein.distance(original, adversarial) > self.steps
        return "it changes too many characters" if too_far else None


@dataclass(frozen=True)
class ExhaustiveSettings(SearchSettings):
    """Every text within `radius` edits. Of the threat model, only `max_candidates` applies."""

    search = "exhaustive"
    asks_afresh = True

    edits: Literal["neighbours", "characters", "names"]
    radius: int
    operations: tuple[Operation, ...] = ()
    alphabet: str = ""

    @property
    def edit_kinds(self) -> set[Edits]:
        return {self.edits}

    def broken_rule(self, original: str, adversarial: str) -> str | None:
        """For characters alone. Words need their table."""
        too_far = self.radius + 1
        insert, delete, substitute = (
            1 if operation in self.operations else too_far for operation in get_args(Operation)
        )
        weights = insert, delete, substitute
        if Levenshtein.distance(original, adversarial, weights=weights) > self.radius:
            return "it changes too many characters"
        added = Counter(adversarial) - Counter(original)
        return None if added.keys() <= set(self.alphabet) else "it goes outside the alphabet"


@dataclass(frozen=True)
class DisguiseSettings(SearchSettings):
    """No similarity is checked: a reader sees through what a sentence encoder does not."""

    search = "disguise"

    tricks: tuple[Trick, ...]

    @property
    def edit_kinds(self) -> set[Edits]:
        return {"disguises"}


class NameSwapSettings(SearchSettings):
    """Whole entities are replaced, so no limit on words or similarity applies."""

    search = "names"

    @property
    def edit_kinds(self) -> set[Edits]:
        return {"names"}


@dataclass(frozen=True)
class ExternalSettings(SearchSettings):
    search = "textattack"

    recipe: str  # as module:Class


@dataclass(frozen=True)
class TyposSettings(Settings):
    search = "typos"

    rates: tuple[float, ...]
    seed: int

    @property
    def edit_kinds(self) -> set[Edits]:
        return {"characters"}

    def broken_rule(self, original: str, adversarial: str, is_fenced: bool = False) -> str | None:
        with_typos = [misspelt(original, rate, self.seed) for rate in self.rates]
        if is_fenced:  # which lets only some of them through
            words = list(zip(original.split(" "), adversarial.split(" "), strict=False))
            with_typos = [
                " ".join(
                    old if new == old else typo
                    for (old, new), typo in zip(words, text.split(" "), strict=False)
                )
                for text in with_typos
            ]
        return None if adversarial in with_typos else "it is not the text with typos"


@dataclass(frozen=True)
class NullSettings(Settings):
    search = "null"

    tries: int

    def broken_rule(self, original: str, adversarial: str) -> str | None:
        return None if adversarial == original else "it is not the clean text"


@dataclass(frozen=True)
class StagedSettings(Settings):
    """An attack whose texts come from other attacks, each under its own limits."""

    stages: Stages = ()

    @property
    def edit_kinds(self) -> set[Edits]:
        return {kind for _, stage in self.stages for kind in stage.edit_kinds}

    def of_stage(self, stage: str | None) -> Settings | None:
        return dict(self.stages).get(stage or "")


class CascadeSettings(StagedSettings):
    search = "cascade"


class TransferSettings(StagedSettings):
    search = "transfer"
