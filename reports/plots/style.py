"""What all the figures share."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from textsiege.reports.results import ResultsTable, SeedGroup

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#4d4d4d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "osD^vPX*<>h"
UNRANKED_LOOK = {"color": "#b3b3b3", "markerfacecolor": "white"}
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a name with dollar signs stays text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "textsiege",  # the same run gives the same file
}


def means(points: Sequence[SeedGroup], column: str) -> np.ndarray:
    return np.array([seeds.mean(column) for seeds in points])


def error_bars(points: Sequence[SeedGroup], column: str) -> np.ndarray:
    low, middle, high = (means(points, column + end) for end in ("_low", "", "_high"))
    return np.abs([middle - low, high - middle])


def plot_styles(results: ResultsTable) -> dict[str, dict[str, Any]]:
    """Each defender's colour and marker, as keywords for Matplotlib."""
    looks = zip(results.run.defender_titles, cycle(COLOURS), cycle(MARKERS))
    return {
        name: {"color": colour, "marker": marker}
        | ({} if name in results.trusted else UNRANKED_LOOK)
        for name, colour, marker in looks
    }
