"""The edits between two texts, for a search that does not work word by word."""

from itertools import groupby

from rapidfuzz.distance import Indel

from textsiege.attackers.base import Edit


def changes_between(original: str, adversarial: str) -> tuple[Edit, ...]:
    """An edit for each changed word of `split()`. One that is split or added to counts once."""
    before = original.split()
    after = adversarial.split()
    replacements = [[word] for word in before]
    steps = Indel.opcodes(before, after) if before else ()
    for is_kept, group in groupby(steps, key=lambda step: step.tag == "equal"):
        if is_kept:
            continue
        block = list(group)
        start = block[0].src_start
        end = block[-1].src_end
        words = after[block[0].dest_start : block[-1].dest_end]
        for index in range(start, end):
            replacements[index] = words[:1]
            words = words[1:]
        if end == 0:
            replacements[0] = words + replacements[0]
        else:
            replacements[end - 1] += words
    return tuple(
        Edit(index, old, " ".join(replacement))
        for index, (old, replacement) in enumerate(zip(before, replacements, strict=True))
        if replacement != [old]
    )
