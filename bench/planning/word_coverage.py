"""How many of the sample's words an attack has any edit for. In another language it is few."""

import re
from collections.abc import Callable

from textsiege.attackers.settings import DisguiseSettings, Settings
from textsiege.bench.config.published_tables import name_of_table
from textsiege.bench.inputs import Inputs
from textsiege.core.disguises import disguises_of
from textsiege.core.text import field_of

EXAMPLES = 100
WORDS_OF_EACH = 20
_WORD = re.compile(r"[^\W\d_]{3,}")


def word_coverage(settings: Settings, inputs: Inputs) -> float | None:
    """None for an attack that needs no word list, or that has a list of the user's."""
    has_edit = _word_list(settings, inputs)
    if has_edit is None:
        return None
    dataset = inputs.dataset
    stopwords = inputs.resources.stopwords("general")
    texts = (field_of(each.text, dataset.attack_field) for each in dataset.sample[:EXAMPLES])
    words = [
        word
        for text in texts
        for word in _WORD.findall(text[:1_000].lower())[:WORDS_OF_EACH]
        if word not in stopwords
    ]
    known = set(filter(has_edit, set(words)))
    return round(sum(word in known for word in words) / len(words), 3) if words else None


def _word_list(settings: Settings, inputs: Inputs) -> Callable[[str], object] | None:
    resources = inputs.resources
    own_table = inputs.resource_keys.get("neighbours")
    if isinstance(settings, DisguiseSettings):
        return lambda word: bool(disguises_of(word, "invisible"))
    if "neighbours" in settings.edit_kinds and own_table:
        return (resources.own_neighbours or {}).get if name_of_table(own_table) else None
    if settings.edit_kinds & {"neighbours", "wordnet", "synonyms"}:
        return lambda word: resources.wordnet().morphy(word) is not None
    return None
