"""What a defender has seen of an attack before it meets it, which flatters its figure."""

from collections.abc import Iterable
from typing import Any

from textsiege.attackers.settings import Settings, TyposSettings
from textsiege.bench.config.entries import Entry
from textsiege.bench.inputs import Inputs
from textsiege.bench.training.jobs import maker_of
from textsiege.bench.training.maker import Exposure
from textsiege.defenders.composition import needs_of

# Edits that are, or include, another kind.
ALIKE: dict[str, set[str]] = {
    "bugs": {"characters", "neighbours"},
    "character-draws": {"characters"},
    "bert-attack": {"bae"},
    "insertions": {"bae"},
}


class Leakage:
    def __init__(self, entry: Entry[Any], inputs: Inputs) -> None:
        self._exposures = [maker_of(need).exposure(inputs) for need in needs_of(entry.method)]
        self._seen_edits = _with_alike(inputs.dataset.harvest.edit_kinds if entry.trains else ())
        if any(part.kind == "normalise" for part in entry.parts):
            self._seen_edits.add("disguises")
        self._resources = inputs.config.resources

    @property
    def notes(self) -> list[str]:
        """Notes on what the defender saw. Unlike the flags, they hold for plug-in attacks too."""
        return [exposure.note for exposure in self._exposures if exposure.note]

    def flags(self, attack: Settings) -> list[str]:
        flags = (self._flag(exposure, attack) for exposure in self._exposures)
        seen = "saw-attack" if self._seen_edits & _edits(attack) else None
        return sorted(set(filter(None, [*flags, seen])))

    def _flag(self, exposure: Exposure, attack: Settings) -> str | None:
        if exposure.typos and isinstance(attack, TyposSettings):
            return "saw-attack"
        if exposure.attack and _edits(exposure.attack) & _edits(attack):
            return "saw-attack"
        saw_synonyms = exposure.synonyms or (
            exposure.attack and self._swaps_synonyms(exposure.attack)
        )
        return "saw-synonyms" if saw_synonyms and self._swaps_synonyms(attack) else None

    def _swaps_synonyms(self, attack: Settings) -> bool:
        tables = {"neighbours"}
        if self._resources.set == "portable" and not self._resources.neighbours:
            tables |= {"wordnet", "synonyms"}  # the neighbours then come from WordNet too
        return bool(_edits(attack) & tables)


def _edits(settings: Settings) -> set[str]:
    """The kinds of edit that an attack makes, in all its stages."""
    return _with_alike(settings.edit_kinds)


def _with_alike(kinds: Iterable[str]) -> set[str]:
    return {alike for kind in kinds for alike in ALIKE.get(kind, {kind})}
