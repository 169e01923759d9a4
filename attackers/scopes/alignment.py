"""Where each word of a sentence has gone in an edited one, judged from the two texts alone."""

from collections.abc import Collection, Sequence
from itertools import groupby

from rapidfuzz.distance import Indel

Images = list[range]  # for each old word, the new words that stand in its place


def aligned(before: Sequence[str], after: Sequence[str], anchors: Collection[int]) -> Images:
    """An inserted word is in no image. Words keep their places if the `anchors` have."""
    if len(before) == len(after) and all(before[place] == after[place] for place in anchors):
        return [range(place, place + 1) for place in range(len(before))]
    images: Images = []
    for _, group in groupby(Indel.opcodes(before, after), key=lambda step: step.tag == "equal"):
        steps = list(group)
        new = range(steps[0].dest_start, steps[-1].dest_end)
        count = steps[-1].src_end - steps[0].src_start
        # One for one, and the last takes any that are left.
        images += [new[n : n + 1 if n < count - 1 else None] for n in range(count)]
    return images


def with_names_swapped(
    before: Sequence[str], after: Sequence[str], spans: Sequence[tuple[int, int]]
) -> Images | None:
    """If only these spans were replaced, and as few as can be. None unless one reading does it."""
    stop_of = dict(spans)
    # By the number of new words read: the swaps so far, and the images unless they are in doubt.
    ways: dict[int, tuple[int, Images | None]] = {0: (0, [])}
    start = 0
    while start < len(before):
        stop = stop_of.get(start, start + 1)
        following: dict[int, tuple[int, Images | None]] = {}
        for done, (swaps, images) in ways.items():
            for end in range(done + 1, len(after) + 1) if start in stop_of else [done + 1]:
                is_swap = after[done:end] != before[start:stop]
                if is_swap and start not in stop_of:
                    continue
                cost = swaps + is_swap
                if end not in following or cost < following[end][0]:
                    more = [range(done, end)] * (stop - start)
                    following[end] = cost, None if images is None else images + more
                elif cost == following[end][0]:
                    following[end] = cost, None
        ways = following
        start = stop
    return ways.get(len(after), (0, None))[1]
