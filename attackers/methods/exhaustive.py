"""Try every text within a radius: those with fewer edits first, and among them the likeliest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, combinations_with_replacement, islice, pairwise, product
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
from rapidfuzz.distance import Levenshtein

from textsiege.attackers.base import Target
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.edits import (
    EDITS_GIVE_ANOTHER_TEXT,
    TOO_MANY_WORDS,
    Candidate,
    EditSite,
    Substitution,
    candidate_of,
    substitute,
)
from textsiege.attackers.method import Level, constraint_for, resolved
from textsiege.attackers.methods.charmer import ALPHABET, alphabet_for
from textsiege.attackers.methods.name_swap import name_edit_violation
from textsiege.attackers.search import DEFAULT_CANDIDATES, Search, SearchAttack
from textsiege.attackers.threats import MEANING_FLOOR, ResourceSet, Threat
from textsiege.core.errors import UsageError, plural

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

Operation = Literal["insert", "delete", "substitute"]
OPERATIONS: tuple[Operation, ...] = get_args(Operation)
FIRST_BATCH = 4  # each further one doubles, so a broken text costs at most twice what it must
LARGEST_BATCH = 512
MIN_RANKED = 16  # a smaller set costs less than its gradient
MAX_RANKED_CHARACTERS = 5_000_000
CLEAR_MARGIN = 1e-3  # a smaller one may round the other way when the text is scored again
_UNITS = {"neighbours": "word", "characters": "character", "names": "name"}

Member = tuple[Substitution, ...]  # of the set
SingleMargins = dict[tuple[int, int, str], float]  # by a site's range, and its replacement


@dataclass(frozen=True)
class Exhaustive(SearchAttack):
    """Try every text within `radius` changed words or characters, so that a failure is exact."""

    search = "exhaustive"
    title = "Exhaustive"
    config_only = ("level", "max_texts")
    enumerates = True
    uncached = True

    level: Level = "word"
    radius: int = field(default=1, metadata={"min": 1, "max": 1_000})
    # Unset, it is the threat model's, which is the only one of its limits that applies.
    max_candidates: int | None = field(default=None, kw_only=True, metadata={"min": 1})
    operations: tuple[Operation, ...] = OPERATIONS
    alphabet: str = ALPHABET
    max_texts: int = field(default=50_000_000, metadata={"min": 1})  # for one model's sample
    edits: Literal["neighbours", "characters", "names"] | None = resolved(None)

    def __post_init__(self) -> None:
        if self.edits:  # it is resolved, and has dropped the keys that it does not use
            return
        listed = self.operations if isinstance(self.operations, tuple) else ()
        if not listed or any(operation not in OPERATIONS for operation in listed):
            raise ValueError(f"operations must list one or more of {', '.join(OPERATIONS)}")
        if self.level == "word" and (self.operations, self.alphabet) != (OPERATIONS, ALPHABET):
            raise ValueError('operations and alphabet need level = "character"')
        if self.level == "character" and self.max_candidates:
            raise ValueError('max_candidates needs level = "word"')

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        if self.level == "word":
            limited = replace(self, similarities=(MEANING_FLOOR,) * (threat.preset == "meaning"))
            return limited.over_words("neighbours", self.max_candidates or threat.max_candidates)
        return self.over_characters(self.operations, self.alphabet)

    def over_words(self, edits: Literal["neighbours", "names"], count: int | None) -> Self:
        count = count or DEFAULT_CANDIDATES
        return replace(self, edits=edits, max_candidates=count, operations=(), alphabet="")

    def over_characters(
        self, operations: Sequence[Operation] = OPERATIONS, alphabet: str = ALPHABET
    ) -> Self:
        chosen = tuple(operation for operation in OPERATIONS if operation in operations)
        alphabet = "" if chosen == ("delete",) else "".join(sorted(set(alphabet)))
        return replace(
            self, edits="characters", max_candidates=None, operations=chosen, alphabet=alphabet
        )

    @property
    def edit_kinds(self) -> set[str]:
        return {self.edits} if self.edits else set()

    @property
    def variants(self) -> list[str]:
        size = plural(self.radius, _UNITS.get(self.edits or "", self.level))
        return [size] if self.operations == OPERATIONS else [size, *self.operations]

    def set_size(self, target: Target, resources: "Resources") -> int:
        """The ways to make 1 to `radius` edits. With characters, some give the same text."""
        sites = self._sites(target.attacked, resources, constraint_for(target, self))
        radius = self.radius if any(site.is_gap for site in sites) else min(self.radius, len(sites))
        ways = [1] + [0] * radius  # by the number of edits
        for site in sites:
            counts = range(1, radius + 1)
            for count in counts if site.is_gap else reversed(counts):
                ways[count] += ways[count - 1] * len(site.options)
        return sum(ways) - 1

    def most_queries(self, target: Target, resources: "Resources") -> float:
        return self.set_size(target, resources)

    def check(self, name: str, targets: Sequence[Target], resources: "Resources") -> None:
        total = 0
        for count, target in enumerate(targets, 1):
            total += self.set_size(target, resources)
            if total > self.max_texts:
                keys = "operations, alphabet" if self.edits == "characters" else "max_candidates"
                amount = f"{total:,}" if total < 10**15 else "over 10^15"
                raise UsageError(
                    f'attack "{name}" is out of reach: it has {amount} texts to try for '
                    f"{count:,} of the {len(targets):,} examples, and its max_texts is "
                    f"{self.max_texts:,}. Cut its radius, {keys} or data.sample, or raise "
                    "max_texts.",
                    "too-many-texts",
                )

    def find(self, search: Search) -> list[Candidate]:
        text = search.original
        sites = self._sites(text, search.resources, search.constraint)
        single_margins = SingleMargins()
        found = []

        def keeps_meaning(member: Member) -> bool:
            return not self.meaning_violation(text, substitute(text, member), search.resources)

        groups = _members(search, sites, self.radius, single_margins)
        if self.similarities and self.edits == "neighbours":
            groups = (filter(keeps_meaning, members) for members in groups)
        for member, margin in _score(search, groups):
            if len(member) == 1:
                [(site, new)] = member
                single_margins[site.start, site.stop, new] = margin
            if margin > 0 and search.goal.ends_search(substitute(text, member)):
                found.append(candidate_of(text, member))
                if margin > CLEAR_MARGIN:
                    break
        return found

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        if self.edits == "characters":
            broken = super().edit_violation(original, candidate, resources)
            return broken or self._character_violation(original, candidate.text, resources)
        if len(candidate.edits) > self.radius:
            return "it changes too many entities" if self.edits == "names" else TOO_MANY_WORDS
        if self.edits == "names":
            return name_edit_violation(original, candidate)
        unused = {site.word: site for site in self._word_sites(original, resources)}
        swaps = []
        for position, old, new in candidate.edits:
            site = unused.pop(position, None)
            if not (site and original[site.start : site.stop] == old and new in site.options):
                return "it makes a swap that is not in the set"
            swaps.append((site, new))
        if substitute(original, swaps) != candidate.text:
            return EDITS_GIVE_ANOTHER_TEXT
        return self.meaning_violation(original, candidate.text, resources)

    def _character_violation(
        self, original: str, edited: str, resources: "Resources"
    ) -> str | None:
        insert, delete, change = (
            1 if operation in self.operations else self.radius + 1 for operation in OPERATIONS
        )
        if Levenshtein.distance(original, edited, weights=(insert, delete, change)) > self.radius:
            return "it changes too many characters"
        added = Counter(edited) - Counter(original)
        alphabet = alphabet_for(original, self.alphabet, resources)
        return None if added.keys() <= set(alphabet) else "it goes outside the alphabet"

    def _sites(
        self, text: str, resources: "Resources", constraint: EditConstraint
    ) -> list[EditSite]:
        """Where the text may be edited. The constraint may yet refuse some of the options."""
        if self.edits == "names":
            slots = constraint.name_slots(self.max_candidates or 0)
            return [EditSite(*slot.spans[0], slot.names, slot.word) for slot in slots if slot.names]
        of_words = self.edits == "neighbours"
        found = (
            self._word_sites(text, resources)
            if of_words
            else self._character_sites(text, resources)
        )
        sites = [site for site in found if site.options]
        if constraint.allows_all:
            return sites
        spans = constraint.editable_spans(text)
        editable = {at for start, stop in spans for at in range(start, stop + 1)}
        return [site for site in sites if {site.start, site.stop} <= editable]

    def _word_sites(self, text: str, resources: "Resources") -> Iterator[EditSite]:
        from textsiege.attackers.adapter.text import words_of

        stopwords = resources.stopwords("textfooler")
        swap = resources.neighbour_swap(self.max_candidates or 0)
        stop = 0
        for number, word in enumerate(words_of(text)):
            start = text.index(word, stop)
            stop = start + len(word)
            if word.lower() not in stopwords:
                others = dict.fromkeys(swap._get_replacement_words(word))
                yield EditSite(start, stop, [other for other in others if other != word], number)

    def _character_sites(self, text: str, resources: "Resources") -> Iterator[EditSite]:
        alphabet = alphabet_for(text, self.alphabet, resources)
        inserted = alphabet if "insert" in self.operations else ""
        substitutes = alphabet if "substitute" in self.operations else ""
        deleted = [""] if "delete" in self.operations else []
        options = {old: [*deleted, *substitutes.replace(old, "")] for old in set(text)}
        for start, old in enumerate(text):
            yield EditSite(start, start, inserted)
            yield EditSite(start, start + 1, options[old])
        yield EditSite(len(text), len(text), inserted)


def _score(search: Search, groups: Iterable[Iterator[Member]]) -> Iterator[tuple[Member, float]]:
    text, constraint = search.original, search.constraint
    for members in groups:
        if not constraint.allows_all:
            members = (each for each in members if constraint.allows(substitute(text, each)))
        size = FIRST_BATCH
        while batch := list(islice(members, size)):
            margins = search.goal.margins_of(substitute(text, member) for member in batch)
            for number in np.argsort(-margins, kind="stable"):
                yield batch[number], margins[number]
            size = min(2 * size, LARGEST_BATCH)


def _members(
    search: Search, sites: list[EditSite], radius: int, single_margins: SingleMargins
) -> Iterator[Iterator[Member]]:
    """The texts of each number of edits. `single_margins` is full once the first have been used."""
    yield ((single,) for single in _likeliest_singles(search, sites))

    def margin(site: EditSite, new: str) -> float:
        return single_margins.get((site.start, site.stop, new), -np.inf)  # none if it was refused

    ranked = [
        site._replace(options=sorted(site.options, key=lambda new: -margin(site, new)))
        for site in sites
    ]
    ranked.sort(key=lambda site: -margin(site, site.options[0]))
    for count in range(2, radius + 1):
        yield (
            tuple(zip(chosen, options, strict=True))
            for chosen in _choices(ranked, count)
            for options in product(*(site.options for site in chosen))
        )


def _choices(sites: list[EditSite], count: int) -> Iterable[tuple[EditSite, ...]]:
    if not any(site.is_gap for site in sites):
        return combinations(sites, count)
    return (
        chosen
        for chosen in combinations_with_replacement(sites, count)
        if all(first.is_gap or first is not second for first, second in pairwise(chosen))
    )


def _likeliest_singles(search: Search, sites: list[EditSite]) -> list[Substitution]:
    """By the gradient. Without one, every site has a turn before any has its second."""
    turns: dict[int, list[Substitution]] = defaultdict(list)
    for site in sites:
        for turn, new in enumerate(site.options):
            turns[turn].append((site, new))
    singles = [single for turn in turns.values() for single in turn]
    text = search.original
    if len(singles) >= MIN_RANKED and len(singles) * len(text) <= MAX_RANKED_CHARACTERS:
        with suppress(NotImplementedError):
            gains = search.gains(text, [substitute(text, [single]) for single in singles])
            return [singles[number] for number in np.argsort(-gains, kind="stable")]
    return singles
