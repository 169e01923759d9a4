"""Which of a model's classes each of the data's is, judged by their names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from textsiege.bench.data.label_forms import label_key

# Such names give a place in a count, which may start at 0 on one side and at 1 on the other.
_NUMBERED = re.compile(r"(?:_*(?:label|class|column)[\s_-]*)?[-+]?[\d.,]+")


def is_named(name: str) -> bool:
    return not _NUMBERED.fullmatch(label_key(name))


def matches_by_name(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """The place in `theirs` of each of `ours` whose name settles it. Both are equally long."""
    matches: dict[int, int] = {}
    # The stricter form first, so that the grade "A-" is not taken for "A".
    for form in (str.lower, label_key, _without_spacing):
        their_places = _places(theirs, set(matches.values()), form)
        for name, place in _places(ours, set(matches), form).items():
            if name in their_places:
                matches[place] = their_places[name]
    if len(matches) == len(ours):
        return matches
    matches = {place: output for place, output in matches.items() if is_named(ours[place])}
    return _with_abbreviations(ours, theirs, matches) or matches


def _without_spacing(name: str) -> str:
    key = label_key(name).removeprefix("__label__")
    return re.sub(r"[\s_-]", "", key) if re.search(r"[^\W\d_]", key) else key  # -1 is not 1


def _places(names: Sequence[str], taken: set[int], form: Callable[[str], str]) -> dict[str, int]:
    """The place of each name that is not taken, unless another name has the same form."""
    forms = {place: form(name) for place, name in enumerate(names) if place not in taken}
    counts = Counter(forms.values())
    return {name: place for place, name in forms.items() if counts[name] == 1}


def _with_abbreviations(
    ours: Sequence[str], theirs: Sequence[str], matches: dict[int, int]
) -> dict[int, int] | None:
    """All classes matched one to one, as neg is to negative, or else None."""
    taken = set(matches.values())
    free = {
        output: _without_spacing(name)
        for output, name in enumerate(theirs)
        if output not in taken and is_named(name)
    }
    completed = dict(matches)
    for place, name in enumerate(ours):
        if place in matches:
            continue
        plain = _without_spacing(name)
        alike = [
            output
            for output, other in free.items()
            if other.startswith(plain) or plain.startswith(other)
        ]
        if len(alike) != 1 or alike[0] in taken or not is_named(name):
            return None
        completed[place] = alike[0]
        taken.add(alike[0])
    return completed
