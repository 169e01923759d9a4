"""Give each entity or protected span in turn the name that hurts most."""

import numpy as np

from textsiege.attackers.adapter.edit_sets import Change, Place, with_changes
from textsiege.attackers.base import Candidate
from textsiege.attackers.search.context import SearchContext, candidate_of
from textsiege.attackers.settings import NameSwapSettings

AT_ONCE = 10


def search(context: SearchContext[NameSwapSettings]) -> list[Candidate]:
    goal = context.goal
    text = context.text.text
    kept: tuple[Change, ...] = ()
    highest = -np.inf
    for spans, names, word in goal.fence.name_slots(context.settings.max_candidates or 0):
        trials = [(*kept, *((Place(*span, names, word), name) for span in spans)) for name in names]
        trials = [each for each in trials if goal.fence.allows(with_changes(text, each))]
        for start in range(0, len(trials), AT_ONCE):
            part = trials[start : start + AT_ONCE]
            margins = goal.margins_of(with_changes(text, each) for each in part)
            if len(margins) and margins.max() > highest:
                kept, highest = part[margins.argmax()], margins.max()
            if highest > 0 and goal.holds(with_changes(text, kept)):
                return [candidate_of(text, kept)]
    return context.last_resort(candidate_of(text, kept))
