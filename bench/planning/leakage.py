"""What a defender has seen of an attack before it meets it, which flatters its figure."""

import random
from functools import cache
from typing import Any

from textsiege.attackers.settings import Settings
from textsiege.bench.config.schema import attack_settings, needs_of
from textsiege.bench.inputs import Inputs
from textsiege.defenders.composition import parts_of
from textsiege.defenders.methods.love import LOVE
from textsiege.defenders.needs import AdversarialTexts, SynonymTable

COMPARED_WORDS, ATTACK_CANDIDATES = 300, 50
MIN_SHARED = 0.25  # of a file's pairs, for it to count as the attacks' table
# Edits that are, or include, another kind. Those of a plug-in or a foreign recipe are unknown.
ALIKE: dict[str, set[str]] = {
    "bugs": {"characters", "neighbours"},
    "character-draws": {"characters"},
    "bert-attack": {"bae"},
    "insertions": {"bae"},
}


class Exposure:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._shared = cache(self._share_among_candidates)

    def flags(self, defender: Any, attack: Settings) -> list[str]:
        found = set()
        for need in needs_of(defender):
            if isinstance(need, AdversarialTexts):
                own = attack_settings(need, self._inputs.config)
                if _edits(own) & _edits(attack):
                    found.add("saw-attack")
                elif self._swaps_synonyms(own) and self._swaps_synonyms(attack):
                    found.add("saw-synonyms")
            elif self._is_the_attacks(need) and self._swaps_synonyms(attack):
                found.add("saw-synonyms")
        if attack.search == "typos" and any(isinstance(p, LOVE) for p in parts_of(defender)):
            found.add("saw-attack")  # the mimic learns the same four typos
        return sorted(found)

    def notes(self, defender: Any) -> list[str]:
        """They hold for plug-in attacks too, whose sources no flag can know."""
        found = []
        for need in needs_of(defender):
            if isinstance(need, AdversarialTexts):
                found.append(f"trained on texts that {need.attack} made against the baseline")
            elif isinstance(need, SynonymTable) and need.file is None:
                found.append("uses the attacks' own synonym table")
            elif isinstance(need, SynonymTable):
                share = self._shared(need.file, need.count)
                found.append(f"about {share:.0%} of its synonyms are also the attacks' candidates")
        return found

    def _is_the_attacks(self, need: Any) -> bool:
        return isinstance(need, SynonymTable) and (
            need.file is None or self._shared(need.file, need.count) >= MIN_SHARED
        )

    def _swaps_synonyms(self, attack: Settings) -> bool:
        wanted = self._inputs.config.resources
        from_wordnet = wanted.set == "portable" and not wanted.neighbours
        tables = {"neighbours", *["wordnet", "synonyms"] * from_wordnet}
        return bool(_edits(attack) & tables)

    def _share_among_candidates(self, file: str, count: int) -> float:
        rows = sorted(row for row in self._inputs.synonym_files[file].items() if row[1])
        shared = []
        for word, others in random.Random(0).sample(rows, min(len(rows), COMPARED_WORDS)):
            candidates = self._inputs.resources.neighbours(word, ATTACK_CANDIDATES)
            shared += [other.lower() in candidates for other in others[:count]]
        return sum(shared) / max(1, len(shared))


def _edits(settings: Settings) -> set[str]:
    """The kinds of edit that it makes, in all its stages."""
    return {alike for kind in settings.edit_kinds for alike in ALIKE.get(kind, {kind})}
