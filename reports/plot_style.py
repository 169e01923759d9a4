"""What all the figures share."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from textsiege.reports.run_data import RunData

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
    "svg.hashsalt": "textsiege",  # the same run gives the same file
}


def error_bars(rows: pd.DataFrame, name: str) -> np.ndarray:
    return np.abs(np.array([rows[name] - rows[f"{name}_low"], rows[f"{name}_high"] - rows[name]]))


def looks_of(run: RunData) -> dict[str, dict[str, Any]]:
    """Each defender's colour and marker, as keywords for Matplotlib."""
    return {
        name: {"color": colour, "marker": marker} | (UNRANKED_LOOK if name in run.unranked else {})
        for name, colour, marker in zip(run.defender_titles, cycle(COLOURS), cycle(MARKERS))
    }
