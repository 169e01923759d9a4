"""Whether a server's answers have changed by more than rounding and batching change them."""

import math
from collections.abc import Iterator
from typing import Any


def are_alike(old: list[Any], new: list[Any]) -> bool:
    before, after = list(_parts(old)), list(_parts(new))
    are_chances = all(0 <= part <= 1 for part in before if isinstance(part, float))

    def is_alike(first: Any, second: Any) -> bool:
        if not (isinstance(first, float) and isinstance(second, float)):
            return bool(first == second)
        room = 0.001 + 0.25 * min(first, 1 - first) if are_chances else 0.1 + 0.02 * abs(first)
        return abs(second - first) <= room

    return len(before) == len(after) and all(map(is_alike, before, after))


def _parts(answer: Any) -> Iterator[Any]:
    if isinstance(answer, dict) and "options" in answer:  # a chat's rare tokens come and go
        first = [[token, math.exp(logprob)] for token, logprob in answer["options"][:1]]
        yield from _parts(first or answer["reply"])
    elif isinstance(answer, dict):
        yield from _parts(sorted(map(list, answer.items())))
    elif isinstance(answer, list):
        for item in answer:
            yield from _parts(item)
    else:
        yield answer
