"""The edits between two texts, for a search that does not work word by word."""

from itertools import groupby

from rapidfuzz.distance import Indel

from textsiege.attackers.base import Edit


def changes_between(original: str, adversarial: str) -> tuple[Edit, ...]:
    """Spaces part these words. One that is split, or has words put beside it, counts once."""
    before, after = original.split(), adversarial.split()
    new = [[word] for word in before]
    steps = Indel.opcodes(before, after) if before else ()
    for is_kept, group in groupby(steps, key=lambda step: step.tag == "equal"):
        if is_kept:
            continue
        block = list(group)
        start, end = block[0].src_start, block[-1].src_end
        words = after[block[0].dest_start : block[-1].dest_end]
        for index in range(start, end):
            new[index], words = words[:1], words[1:]
        if end == 0:
            new[0] = words + new[0]
        else:
            new[end - 1] += words
    changed = (
        (n, old, own) for n, (old, own) in enumerate(zip(before, new, strict=True)) if own != [old]
    )
    return tuple(Edit(index, old, " ".join(own)) for index, old, own in changed)
