"""Fill the tables of docs/findings.md and README.md from studies/results.

A page asks for one with `<!-- table: KIND ARGUMENT... -->`, and ends it with `<!-- end -->`.
A study is named by its config, and `a+b` stands for the rows of both.
"""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import pandas as pd

from textsiege.bench.config.schema import parse_config
from textsiege.bench.plugins.loading import search_in
from textsiege.bench.store.results import runs_in
from textsiege.reports.boards import make_boards
from textsiege.reports.grids import MISSING, Grid, figure
from textsiege.reports.origins import Origin
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.sections.further_metrics import COSTS, FILTERING
from textsiege.reports.sections.further_sets import GROUPED, set_accuracies
from textsiege.reports.sections.typos import typo_accuracies
from textsiege.reports.stats.contrasts import baselines_first, contrasts
from textsiege.reports.stats.metrics import flags_of, results_table, seeds_of
from textsiege.reports.stats.paired import LEVEL, p_text
from textsiege.reports.stats.task_metrics import plain_measure
from textsiege.reports.tables.markdown import markdown_table

STUDIES = Path(__file__).parent
PAGES = [STUDIES.parent / "README.md", STUDIES.parent / "docs/findings.md"]
CLAIMS = tomllib.loads((STUDIES / "claims.toml").read_text("utf-8"))
BLOCK = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.S)
SHARED = ("task", "data", "threat", "resources", "attacks")  # by the rows of a study
NOT_RUN = "Not run"
OF_GROUPS = " groups"  # after a test set's name, for its figure by whole groups
OPTIONS = ("cost", "flags", "no-gain")  # of a board
SHOWN_FLAGS = {
    "false-alarms",
    "guessing",
    "constant",
    "idle",
    "floor",
    "inexact",
    "saw-attack",
    "saw-synonyms",
}


class Claim(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    study: str
    defender: str
    against: str | None = None
    measure: str = WORST_CASE
    published: float | None = None
    against_a_guess: bool = False  # by design, so the flag is no sign of a failed training


@dataclass(frozen=True)
class Difference:
    points: float
    low: float
    high: float
    p_holm: float
    flags: str = ""

    def __str__(self) -> str:
        return f"{self.points:+.1f} ({self.low:.1f} to {self.high:.1f})"

    def verdict(self, published: float | None) -> str:
        if {"floor", "guessing"} & set(self.flags.split(";")):
            return "Cannot tell"
        is_less = published is not None and self.high < published
        if self.high < 0 or (self.p_holm <= LEVEL and self.points <= 0):
            return "Does not hold"
        if self.p_holm <= LEVEL:
            return "Holds, less than published" if is_less else "Holds"
        return "Less than published" if is_less else "Cannot tell"


@dataclass(frozen=True)
class Study:
    run: RunData

    @cached_property
    def results(self) -> pd.DataFrame:
        return results_table(self.run)

    @cached_property
    def _contrasts(self) -> pd.DataFrame:
        table = contrasts(self.run, self.results)
        on = table["on"].mask(table["on"] == "", table["measure"])
        return table.assign(on=on.mask(table["measure"] == GROUPED, on + OF_GROUPS))

    @property
    def baseline(self) -> str:
        return baselines_first(self.run)[0]

    def difference(
        self, defender: str, measure: str, against: str | None = None
    ) -> Difference | None:
        against = against or self.baseline
        for row in self._contrasts[self._contrasts["on"] == measure].itertuples():
            if (row.defender, row.against) == (defender, against):
                return Difference(row.points, row.low, row.high, float(row.p_holm), row.flags)
            if (row.against, row.defender) == (defender, against):
                return Difference(-row.points, -row.high, -row.low, float(row.p_holm), row.flags)
        return None

    def figure(self, defender: str, column: str, attack: str = WORST_CASE) -> str:
        return figure(seeds_of(self.results, defender, attack), column)

    def seconds(self, defender: str) -> float:
        """To train its first seed, which shares a machine with the other defenders' first."""
        model = self.run.manifest.models_of(defender)[0]
        return float(self.run.profiles[model.predictions]["training_seconds"])


class Studies:
    """The studies of these runs. Others' rows on the same boards are left out."""

    def __init__(self, runs: list[RunData]) -> None:
        self._runs = runs
        self._made: dict[str, Study | None] = {}

    def get(self, name: str) -> Study | None:
        if name not in self._made:
            own = [run for part in name.split("+") for run in self._runs_of(part)]
            order = list(dict.fromkeys(run.manifest.defenders[0].name for run in own))
            placed = [
                replace(run, place=order.index(run.manifest.defenders[0].name)) for run in own
            ]
            self._made[name] = Study(make_boards(placed)[0].merged) if own else None
        return self._made[name]

    def _runs_of(self, name: str) -> list[RunData]:
        """In the config's order."""
        search_in([STUDIES / "cpu"])
        config = parse_config(tomllib.loads((STUDIES / f"cpu/{name}.toml").read_text("utf-8")))
        wanted = json.loads(json.dumps(config.resolved()))
        wanted |= {key: _as_stored(wanted[key]) for key in ("task", "data") if key in wanted}
        return [
            run
            for defender in wanted["defenders"]
            for run in self._runs
            if _given(run.manifest.config["defenders"][0]) == _given(defender)
            and _has_settings(run, wanted)
        ]


def _as_stored(value: Any) -> Any:
    """A result file names a local file without its folder."""
    if isinstance(value, dict):
        return {key: _as_stored(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_stored, value))
    return PurePosixPath(value).name if str(value).startswith("../") else value


def _given(value: Any) -> Any:
    """Without the keys that are unset, which an earlier release did not have."""
    if isinstance(value, dict):
        return {key: _given(each) for key, each in value.items() if each is not None}
    return list(map(_given, value)) if isinstance(value, list) else value


def _has_settings(run: RunData, wanted: dict[str, Any]) -> bool:
    is_trained = Origin(run, run.manifest.defenders[0].name).is_trained
    sections = (*SHARED, "model") if is_trained else SHARED
    return all(_given(run.manifest.config.get(key)) == _given(wanted.get(key)) for key in sections)


def claims_rows(studies: Studies) -> list[dict[str, str]]:
    rows = []
    for claim in msgspec.convert(CLAIMS["claims"], list[Claim]):
        study = studies.get(claim.study)
        found = study and study.difference(claim.defender, claim.measure, claim.against)
        if found and claim.against_a_guess:
            found = replace(found, flags=found.flags.replace("guessing", ""))
        rows.append(
            {
                "Claim": claim.text,
                "Study": claim.study,
                "Our gain": str(found or MISSING),
                "Published": f"{claim.published:+.1f}" if claim.published else "",
                "Verdict": found.verdict(claim.published) if found else NOT_RUN,
            }
        )
    return rows


def board_rows(studies: Studies, name: str, *extras: str) -> list[dict[str, str]]:
    """Each defender's Aua% by attack. A single attack gets its test against the baseline.

    An extra is "cost", "flags", "no-gain" (which drops that test), or a column of results.csv.
    """
    if not (study := studies.get(name)):
        return []
    attacks, task = study.run.attack_titles, study.run.task
    titles = {key: each.title for key, each in (task.shown | task.further | task.overall).items()}
    titles |= COSTS | FILTERING | {"sample_clean": "Sample right%", "suc": "Suc%"}
    figures = [*task.shown, *(each for each in extras if each not in OPTIONS)]
    rows = []
    for defender in study.run.defender_titles:
        seeds = seeds_of(study.results, defender, WORST_CASE)
        row = {"Defender": defender, "Seeds": str(len(seeds))}
        row |= {titles[key]: study.figure(defender, key) for key in figures}
        row |= {title: study.figure(defender, "aua", each) for each, title in attacks.items()}
        if len(attacks) > 1:
            row["Worst case"] = study.figure(defender, "aua")
        elif "no-gain" not in extras:
            found = study.difference(defender, WORST_CASE)
            row["Gain (95% interval)"] = str(found or "")
            row["Corrected p"] = p_text(found.p_holm) if found else ""
        if "cost" in extras:
            row["Cost"] = f"{study.seconds(defender) / study.seconds(study.baseline):.1f}"
        if "flags" in extras:
            row["Flags"] = ", ".join(flag for flag in flags_of(seeds) if flag in SHOWN_FLAGS)
        rows.append(row)
    return rows


def clean_rows(studies: Studies, *names: str) -> list[dict[str, str]]:
    """The baseline's Clean% in each study, and every other defender's difference from it."""
    columns = {}
    for study in filter(None, map(studies.get, names)):
        clean = study.results.groupby("defender", sort=False)["clean"].mean()
        column = (clean - clean["baseline"]).map("{:+.1f}".format)
        column["baseline"] = f"{clean['baseline']:.1f}"
        columns[study.run.manifest.data.name] = column
    table = pd.concat(columns, axis=1).fillna(MISSING) if columns else pd.DataFrame()
    return list(table.rename_axis("Defender").reset_index().to_dict("records"))


def set_rows(studies: Studies, name: str, defender: str | None = None) -> list[dict[str, str]]:
    """Each further test set's figures, with this defender's gain over the baseline."""
    if not (study := studies.get(name)):
        return []
    published = CLAIMS["published_sets"].get(name)
    rows = []
    for test_set, scored in set_accuracies(study.run).groupby("test_set", sort=False):
        measures = {test_set: plain_measure(study.run.task)[0]}
        if GROUPED in scored and scored[GROUPED].notna().all():
            measures[test_set + OF_GROUPS] = GROUPED
        for title, measure in measures.items():
            row = {"Test set": title} | _by_defender(scored, measure)
            if defender:
                row["Gain (95% interval)"] = str(study.difference(defender, title) or MISSING)
            rows.append(row | ({"Published": published[title]} if published else {}))
    return rows


def typo_rows(studies: Studies, name: str) -> list[dict[str, str]]:
    if not (study := studies.get(name)):
        return []
    return [
        {"Typo rate": f"{rate:.0%}"} | _by_defender(scored, plain_measure(study.run.task)[0])
        for rate, scored in typo_accuracies(study.run).groupby("rate")
    ]


def _by_defender(table: pd.DataFrame, column: str) -> dict[str, str]:
    return {name: figure(seeds, column) for name, seeds in table.groupby("defender", sort=False)}


TABLES: dict[str, Callable[..., list[dict[str, str]]]] = {
    "claims": claims_rows,
    "board": board_rows,
    "clean": clean_rows,
    "sets": set_rows,
    "typos": typo_rows,
}


def filled(page: str, studies: Studies) -> str:
    def block(match: re.Match[str]) -> str:
        kind, *arguments = match[2].split()
        rows = TABLES[kind](studies, *arguments)
        return f"{match[1]}{_markdown(rows) if rows else f'{NOT_RUN}.'}\n{match[3]}"

    return BLOCK.sub(block, page)


def _markdown(rows: list[dict[str, str]]) -> str:
    header = [("", label) for label in rows[0]]
    return markdown_table(Grid(header, [list(row.values()) for row in rows]))


if __name__ == "__main__":
    stored = Studies(runs_in(STUDIES / "results"))
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8"), stored), "utf-8")
