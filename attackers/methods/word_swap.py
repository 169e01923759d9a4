"""The base of the attacks that replace one word at a time, with TextAttack's swaps and limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from textsiege.attackers.edits import (
    EDITS_DO_NOT_FIT,
    EDITS_GIVE_ANOTHER_TEXT,
    TOO_MANY_WORDS,
    Candidate,
    max_words,
)
from textsiege.attackers.method import resolved
from textsiege.attackers.search import Search, SearchAttack
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.attackers.words import is_unspaced
from textsiege.core.records import Edit
from textsiege.core.task import DERIVED
from textsiege.core.typos import letters_of

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

Swaps = Literal[
    "neighbours", "bugs", "wordnet", "characters", "character-draws", "bert-attack", "bae",
    "insertions", "synonyms", "own",
]  # fmt: skip
# Up to here, which covers IMDB, unread words are tried too, so that #Query is as the papers count.
MAX_COUNTED_WORDS = 2_500
MAX_PLAIN_CHARACTERS = 4_000  # TextAttack's own text splits every word again for each edit


@dataclass(frozen=True, kw_only=True)
class WordSwapAttack(SearchAttack):
    # The fields that the released code of Li et al. (2021) sets otherwise than `recipe`.
    li2021_code: ClassVar[dict[str, Any]] = {}

    edits: Swaps = field(default="own", metadata=DERIVED)
    ranking: Literal["delete", "unk", "weighted-saliency", "fixed-swaps"] = resolved("delete")
    candidates: int = resolved(0)  # how many neighbours, predictions or draws the edits ask for
    stopwords: Literal["general", "textfooler"] = resolved("general")
    min_word_cosine: float | None = resolved(None)
    same_part_of_speech: bool = resolved(False)
    max_edit_distance: int | None = resolved(None)
    max_share_by_position: float | None = resolved(None)  # TextAttack's count of changed words
    max_combinations: int | None = resolved(None)  # of a many-piece word's predictions
    attack: Any = field(default=None, metadata=DERIVED)  # a user's `Attack`

    def recipe(self, resources: ResourceSet) -> dict[str, Any]:
        """Its fields as published, before any threat model."""
        return {}

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        """A limit that the threat model and the recipe both set is the threat model's."""
        published = self.recipe(resources)
        if threat.preset == "li2021-code":
            published |= self.li2021_code
        limited = SearchAttack.resolve(replace(self, **published), threat, resources)
        changes: dict[str, Any] = {}
        if threat.preset != "stock":
            changes["min_word_cosine"] = None
        if threat.preset == "strict" and limited.edits == "neighbours":
            changes["ranking"] = "unk"
            if resources in ("counter-fitted", "reference"):
                changes["min_word_cosine"] = 0.9
            elif resources == "portable":  # a shared WordNet sense stands in for the word cosine
                changes["edits"] = "synonyms"
        if limited.max_word_share is not None:
            changes["max_share_by_position"] = None
        # TextBugger's five neighbours are one of its five kinds of edit, not its candidate count.
        if limited.max_candidates is not None and limited.candidates and limited.edits != "bugs":
            changes["candidates"] = limited.max_candidates
        return replace(limited, **changes)

    @property
    def edit_kinds(self) -> set[str]:
        return set() if self.edits == "own" else {self.edits}

    def build(self, search: Search) -> Any:
        """TextAttack's `Attack`. Each example gets its own, since its parts hold state."""
        from textsiege.attackers.adapter.attack import QuickAttack
        from textsiege.attackers.adapter.constraints import ReadWords, as_textattack_constraints
        from textsiege.attackers.adapter.imports import textattack
        from textsiege.attackers.adapter.pwws import FixedSwapSearch

        method = self.attack.search() if self.attack else None
        if self.ranking == "fixed-swaps":
            method = FixedSwapSearch()
        method = method or textattack.search_methods.GreedyWordSwapWIR(self.ranking)
        limits = as_textattack_constraints(search.constraint) + self._constraints(search.resources)
        is_stock = not self.keep_passed_over  # which alone keeps to TextAttack's query counts
        if search.truncation and not is_stock and len(search.original.split()) > MAX_COUNTED_WORDS:
            limits.append(ReadWords(search.truncation))
        attack = QuickAttack(
            search.goal, limits, self._transformation(search.resources, search.original), method
        )
        if self.edits == "insertions":
            # The search ranks the words once, and each insertion moves those after it.
            method.get_transformations = lambda text, indices_to_modify, **options: (
                attack.get_transformations(
                    text,
                    indices_to_modify=text.convert_from_original_idxs(list(indices_to_modify)),
                    **options,
                )
            )
        return attack

    def swaps_by_word(self, search: Search) -> dict[int, list[str]]:
        """The candidates for each word, before any similarity check but a strict one."""
        from textsiege.attackers.adapter.text import edits_of

        floors = tuple(floor for floor in self.similarities if floor.short_texts)
        attack = replace(self, similarities=floors).build(search)
        text = search.text
        words_by_index: dict[int, dict[str, None]] = {}
        for index in sorted(attack.get_indices_to_order(text)[1]):
            for swapped in attack.get_transformations(text, text, indices_to_modify=[index]):
                words_by_index.setdefault(index, {})[edits_of(swapped)[0].new] = None
        return {index: list(words) for index, words in words_by_index.items()}

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        """Replay the swaps through fresh constraints."""
        from textsiege.attackers.adapter.constraints import PreTransformationConstraint
        from textsiege.attackers.adapter.imports import safe_field_separator
        from textsiege.attackers.adapter.swaps import WordSwap
        from textsiege.attackers.adapter.text import AttackedText, QuickText

        # TextAttack's own class shares no code with the text that the search edited.
        is_plain = len(original) <= MAX_PLAIN_CHARACTERS and not is_unspaced(original)
        first = (AttackedText if is_plain else QuickText)(original)
        share = self.max_word_share
        if share is not None and len(candidate.edits) > max_words(share, first.num_words):
            return TOO_MANY_WORDS
        limits = self._constraints(resources)
        swap = WordSwap()
        current = first
        for position, old, new in candidate.edits:
            if current.words[position : position + 1] != [old]:
                return EDITS_DO_NOT_FIT
            with safe_field_separator():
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
        return None if current.text == candidate.text else EDITS_GIVE_ANOTHER_TEXT

    def _constraints(self, resources: "Resources") -> list[Any]:
        """Cheapest first, so that the sentence encoder sees the fewest candidates."""
        from textsiege.attackers.adapter import constraints as ours
        from textsiege.attackers.adapter.imports import textattack

        theirs = textattack.constraints
        limits = [
            theirs.pre_transformation.RepeatModification(),
            theirs.pre_transformation.StopwordModification(resources.stopwords(self.stopwords)),
        ]
        if self.max_word_share is not None:
            limits.append(ours.MaxWordShare(self.max_word_share))
        if self.max_share_by_position is not None:
            limits.append(theirs.overlap.MaxWordsPerturbed(max_percent=self.max_share_by_position))
        if self.max_edit_distance is not None:
            limits.append(ours.LevenshteinEditDistance(self.max_edit_distance))
        if self.min_word_cosine is not None:
            distance = theirs.semantics.WordEmbeddingDistance
            limits.append(distance(resources.embedding, min_cos_sim=self.min_word_cosine))
        if self.same_part_of_speech:
            limits.append(resources.part_of_speech())
        for floor in self.similarities:
            reads_all = floor.window or floor.metric == "meaning"
            truncation = None if reads_all else resources.encoder_truncation()
            limits.append(ours.SentenceSimilarity(floor, resources.measure(floor), truncation))
        return limits

    def _transformation(self, resources: "Resources", text: str) -> Any:
        from textsiege.attackers.adapter import swaps
        from textsiege.attackers.resources.wordnet import wordnet_synonyms

        count = self.candidates
        own_alphabet = "" if resources.is_english else letters_of(text)
        match self.edits:
            case "neighbours":
                parts = [resources.neighbour_swap(count)]
            case "bugs":
                parts = [*swaps.bug_swaps(), resources.neighbour_swap(count)]
            case "wordnet":
                parts = [swaps.WordNetSwap(resources.wordnet())]
            case "characters":
                parts = swaps.character_swaps(own_alphabet)
            case "character-draws":
                parts = [swaps.RandomDraws(swaps.character_swaps(own_alphabet), count)]
            case "bert-attack":
                parts = [swaps.BERTAttackSwap(resources.masked_lm, count, self.max_combinations)]
            case "bae":
                parts = [swaps.BAESwap(resources.masked_lm, count, resources.is_english)]
            case "insertions":
                parts = [swaps.BAEInsertion(resources.masked_lm, count, resources.is_english)]
            case "synonyms":
                parts = [swaps.NeighbourSwap(wordnet_synonyms, count)]
            case "own":
                parts = [swaps.PluginSwap(self._plugin_candidates)]
        if self.max_candidates is not None:
            return swaps.Capped(parts, self.max_candidates)
        return parts[0] if len(parts) == 1 else swaps.Composite(parts)

    def _plugin_candidates(self, words: list[str], index: int) -> list[str]:
        return checked_candidates(self.attack.candidates(list(words), index), words[index])


def swap_words(search: Search, swaps: Mapping[int, str]) -> Candidate:
    """Make the swaps, last word first, so that a split word moves none of the others."""
    text = search.text
    edits = []
    for index in sorted(swaps, reverse=True):
        edits.append(Edit(index, search.text.words[index], swaps[index]))
        text = text.replace_word_at_index(index, swaps[index])
    return Candidate(text.text, tuple(edits))


def checked_candidates(answer: Any, word: str) -> list[str]:
    """A plug-in's candidates as a list of texts, without repeats and without `word` itself."""
    if isinstance(answer, set | frozenset):
        answer = sorted(answer)  # its order differs between processes
    texts = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else None
    if texts is None or not all(isinstance(text, str) for text in texts):
        raise TypeError(f"candidates gave {answer!r:.60}. Give a list of texts, which may be empty")
    return [text for text in dict.fromkeys(texts) if text != word]
