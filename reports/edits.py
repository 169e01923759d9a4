"""Where an adversarial text differs from its original, in whole words."""

import re

from rapidfuzz.distance import Indel

_TOKEN = re.compile(r"\w+|\W")


def pieces(original: str, adversarial: str) -> list[tuple[str, str, str]]:
    """(kept, old, new) in turn: kept and old make up the original, and kept and new the other."""
    before, after = _TOKEN.findall(original), _TOKEN.findall(adversarial)
    found = [["", "", ""]]
    for step in Indel.opcodes(before, after):
        old, new = (
            "".join(before[step.src_start : step.src_end]),
            "".join(after[step.dest_start : step.dest_end]),
        )
        if step.tag != "equal":
            found[-1][1] += old
            found[-1][2] += new
        elif found[-1] == ["", "", ""]:
            found[-1][0] = old
        elif old.isspace() and not (found[-1][1] and found[-1][2]):
            # A space that lines up by chance would cut one edit in two.
            found[-1][1] += old
            found[-1][2] += new
        else:
            found.append([old, "", ""])
    return [(kept, old, new) for kept, old, new in found]
