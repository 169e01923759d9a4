"""A victim made of any function from mentions to their entries."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from textsiege.core.spans import MARKER
from textsiege.core.text import Text, field_of
from textsiege.tasks.linking.knowledge import Ranked
from textsiege.victims.function import StructuredFunction, is_list
from textsiege.victims.scores import AmbiguousAnswer, ContractError


class LinkingFunction(StructuredFunction):
    forms = "Give for each text its answer, None, or a dictionary of a score for each candidate"

    def read(self, answer: Any, text: Text) -> Ranked:
        if answer is None or isinstance(answer, str | Integral):
            only = () if answer is None else (self._spelt(answer, text),)
            return Ranked(only, np.zeros(len(only)), is_whole_list=False)
        pairs = list(answer.items()) if isinstance(answer, Mapping) else answer
        if not (is_list(pairs) and all(map(_is_scored, pairs))):
            raise AmbiguousAnswer(f"it gave {answer!r:.60}. {self.forms}")
        if not all(math.isfinite(score) for _, score in pairs):
            raise ContractError(f"it gave {answer!r:.60}, with a score that is not finite")
        best = {
            self._spelt(name, text): float(score)
            for name, score in sorted(pairs, key=lambda pair: pair[1])
        }
        return Ranked(tuple(best), np.array(list(best.values())))

    def _spelt(self, answer: object, text: Text) -> str:
        """A long form is in lower case, as the dictionary's are."""
        spelt = " ".join(str(answer).split())
        return spelt.lower() if MARKER.search(field_of(text, 0)) else spelt


def _is_scored(pair: Any) -> bool:
    return is_list(pair) and len(pair) == 2 and isinstance(pair[1], Real)
