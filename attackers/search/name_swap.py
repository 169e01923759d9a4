"""Give each entity in turn the name that hurts most, and keep it if it hurts at all."""

from textsiege.attackers.adapter.edit_sets import Change, name_places, with_changes
from textsiege.attackers.base import Candidate
from textsiege.attackers.settings import NameSwapSettings

from .context import SearchContext, candidate_of

AT_ONCE = 10


def search(context: SearchContext[NameSwapSettings]) -> list[Candidate]:
    goal = context.goal
    text = context.text.text
    kept: tuple[Change, ...] = ()
    highest = context.clean.raw_output.item()
    for place in name_places(text, context.settings, goal.fence):
        trials = [(*kept, (place, name)) for name in place.options]
        trials = [each for each in trials if goal.fence.allows(with_changes(text, each))]
        for start in range(0, len(trials), AT_ONCE):
            part = trials[start : start + AT_ONCE]
            margins = goal.margins_of(with_changes(text, each) for each in part)
            if len(margins) and margins.max() > highest:
                kept, highest = part[margins.argmax()], margins.max()
            if highest > 0:
                return [candidate_of(text, kept)]
    return []
