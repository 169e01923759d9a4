"""The threat models: each preset's limits on edits, similarity and queries."""

from dataclasses import dataclass, field, replace
from typing import Literal

# "counter-fitted" is the portable set with those word vectors in place of WordNet's neighbours.
# "multilingual" is that set for another language than English.
ResourceSet = Literal["portable", "counter-fitted", "reference", "multilingual"]
Preset = Literal["li2021", "li2021-code", "stock", "strict", "meaning"]


@dataclass(frozen=True)
class Similarity:
    """A floor on sentence similarity, for the whole text or a window of words round the edit."""

    threshold: float
    metric: Literal["cosine", "angular", "meaning"] = "cosine"
    window: int | None = None  # a shorter text is not checked
    against: Literal["original", "previous"] = "original"
    short_texts: bool = False  # check those too

    @property
    def passes_all(self) -> bool:
        return self.threshold <= -1

    def applies_to(self, words: int) -> bool:
        return self.short_texts or words >= (self.window or 0)


PRESETS: dict[Preset, str] = {
    "li2021": "The recipe plus the limits of Li et al. (2021) on words, candidates, similarity "
    "and queries.",
    "li2021-code": "As li2021, with the edits of that paper's released code.",
    "stock": "TextAttack's recipe unchanged, with no query budget.",
    "strict": "The recipe under the tighter limits of Morris et al. (2020), less their grammar "
    "check.",
    "meaning": "As li2021, but word swaps must be likely to keep the meaning, by people's ratings.",
}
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
    # From studies/fit_similarity.py. BERT-Attack's passes nearly everything under any encoder.
    "multilingual": {
        "textfooler": Similarity(0.83, window=15, against="previous"),
        "textbugger": Similarity(0.75),
        "bert-attack": Similarity(0.2),
        "bae": Similarity(0.92, window=15, short_texts=True),
    },
}
SIMILARITIES["counter-fitted"] = SIMILARITIES["portable"]

MEANING_FLOOR = Similarity(0.6, "meaning", short_texts=True)
STRICT_WINDOW = Similarity(0.98, window=15, against="previous", short_texts=True)


@dataclass(frozen=True)
class Threat:
    """A preset, and any of its limits overridden."""

    preset: Preset = "li2021"
    max_word_share: float | None = field(default=None, metadata={"above": 0, "max": 1})
    max_candidates: int | None = field(default=None, metadata={"min": 1})
    min_similarity: float | None = field(default=None, metadata={"min": -1, "max": 1})
    queries_per_word: int | None = field(default=None, metadata={"min": 1})


def with_preset_limits(threat: Threat, resources: ResourceSet) -> Threat:
    """Fill in the preset's value for each limit that is not overridden."""
    if threat.preset in ("stock", "strict"):
        return threat
    similarity = SIMILARITIES[resources]["textfooler"].threshold
    return Threat(
        threat.preset,
        threat.max_word_share or 0.3,
        threat.max_candidates or 50,
        similarity if threat.min_similarity is None else threat.min_similarity,
        threat.queries_per_word or threat.max_candidates or 50,
    )


def similarity_floors(
    recipe_floors: tuple[Similarity, ...], threat: Threat, resources: ResourceSet
) -> tuple[Similarity, ...]:
    """The similarity floors to check. The window goes first, as it is stricter and cheaper."""
    if threat.preset != "strict" and threat.min_similarity is None:
        return recipe_floors
    loose = SIMILARITIES[resources]["textfooler"]
    window = STRICT_WINDOW if threat.preset == "strict" else loose
    if threat.min_similarity is not None:
        window = replace(window, threshold=threat.min_similarity)
    return window, *(floor for floor in recipe_floors if floor != loose)
