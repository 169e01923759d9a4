"""Where an adversarial text differs from its original, in whole words."""

import re

from rapidfuzz.distance import Indel

_TOKEN = re.compile(r"\w+|\W")


def pieces(original: str, adversarial: str) -> list[tuple[str, str, str]]:
    """The texts as (kept, old, new) pieces: kept + old spell the first, kept + new the second."""
    before, after = _TOKEN.findall(original), _TOKEN.findall(adversarial)
    triples = [["", "", ""]]
    for step in Indel.opcodes(before, after):
        old = "".join(before[step.src_start : step.src_end])
        new = "".join(after[step.dest_start : step.dest_end])
        last = triples[-1]
        if step.tag != "equal":
            last[1] += old
            last[2] += new
        elif last == ["", "", ""]:
            last[0] = old
        elif old.isspace() and not (last[1] and last[2]):
            # A space that lines up by chance would cut one edit in two.
            last[1] += old
            last[2] += new
        else:
            triples.append([old, "", ""])
    return [(kept, old, new) for kept, old, new in triples]
