"""A curve for each sweep: accuracy against the first of its settings."""

import json
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from textsiege.core.text import one_line
from textsiege.reports.manifest import LABEL_NOISE
from textsiege.reports.plot_style import COLOURS, MARKERS, UNRANKED_LOOK, error_bars
from textsiege.reports.run_data import WORST_CASE, RunData

LOG_SCALE_FROM = 20  # the ratio of the largest value to the smallest


def sweep_figures(run: RunData, means: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    groups: dict[tuple[Any, ...], dict[str, dict[str, Any]]] = {}
    for defender in run.manifest.defenders:
        if not (sweep := defender.sweep):
            continue
        title, values, shared = one_line(sweep.name), sweep.values, ""
        if list(values) == [LABEL_NOISE] and not sweep.origin:  # a run's defenders share its noise
            title, values = "each defender", values | {"defender": title}
        else:
            fixed = {name: value for name, value in defender.settings.items() if name not in values}
            shared = json.dumps([fixed, sweep.origin], sort_keys=True)
        groups.setdefault((title, tuple(sweep.values), shared), {})[defender.name] = values
    for (name, settings, _), rows in groups.items():
        yield (
            f"{run.task.clean_title} and worst-case Aua% of {name} by {settings[0]}.",
            _figure(name, rows, means, run.unranked),
        )


def _figure(
    name: str, rows: dict[str, dict[str, Any]], means: pd.DataFrame, unranked: frozenset[str]
) -> Figure:
    swept, *others = next(iter(rows.values()))
    values = [settings[swept] for settings in rows.values()]
    numeric = all(type(value) in (int, float) for value in values)
    lines: dict[str, list[tuple[Any, str]]] = {}
    for (defender, settings), value in zip(rows.items(), values, strict=True):
        label = ", ".join(f"{key}={json.dumps(settings[key])}" for key in others)
        lines.setdefault(label, []).append((value if numeric else one_line(str(value)), defender))
    figure = Figure((7.5, 3.6), layout="constrained")
    figure.suptitle(name)
    titles = {"clean": "Clean accuracy", "aua": "Worst-case accuracy under attack"}
    for axes, (metric, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (label, points), colour, marker in zip(
            lines.items(), cycle(COLOURS[1:]), cycle(MARKERS)
        ):
            places, defenders = zip(*(sorted(points) if numeric else points), strict=True)
            worst = means.loc[[(defender, WORST_CASE) for defender in defenders]]
            look = {"color": colour, "marker": marker, "label": f" {label}", "capsize": 2, "lw": 1}
            is_ranked = [defender not in unranked for defender in defenders]
            axes.errorbar(places, worst[metric].where(is_ranked), error_bars(worst, metric), **look)
            for place, value, defender in zip(places, worst[metric], defenders, strict=True):
                if defender in unranked:
                    axes.plot(place, value, marker=marker, **UNRANKED_LOOK)
                    axes.annotate(" not ranked", (place, value), size=7)
        if numeric and 0 < LOG_SCALE_FROM * min(values) <= max(values):
            axes.set_xscale("log")
            axes.minorticks_off()
        if numeric and len(set(values)) <= 8:
            ticks = sorted(set(values))
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        elif numeric:
            axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=title, xlabel=swept, ylabel="%, 95% interval")
    if others:
        figure.axes[-1].legend(frameon=False)
    return figure
