"""Fill the tables of docs/findings.md and README.md from studies/results.

A page asks for one with `<!-- table: KIND ARGUMENT... -->`, and ends it with `<!-- end -->`.
A study is named by its config, and `a+b` stands for the rows of both.
An image named `plots/STUDY.PLOT.svg` is drawn too, as in that study's report.
"""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import pandas as pd

from textsiege.bench.config.schema import parse_config
from textsiege.bench.plugins.loading import set_plugin_folders
from textsiege.bench.store.result_file import runs_in
from textsiege.core.errors import plural
from textsiege.reports.board_report import Report
from textsiege.reports.boards import make_boards
from textsiege.reports.breakdowns import GROUP_ACCURACY, OF_GROUPS, set_figures
from textsiege.reports.contrasts import baselines_first
from textsiege.reports.formats import markdown_table
from textsiege.reports.grids import COST_TITLES, FILTERING_TITLES
from textsiege.reports.plots.figures import write_plots
from textsiege.reports.predictions import accuracy_column
from textsiege.reports.published import side_by_side, tables_for
from textsiege.reports.results import MISSING, group_seeds
from textsiege.reports.run_data import EDIT_BUDGETS, WORST_CASE, RunData
from textsiege.reports.significance import LEVEL, p_text

STUDIES = Path(__file__).parent
PAGES = [STUDIES.parent / "README.md", STUDIES.parent / "docs/findings.md"]
CLAIMS = tomllib.loads((STUDIES / "claims.toml").read_text("utf-8"))
BLOCK = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.S)
PLOT = re.compile(r"\]\((plots/(.+)\.(\w+\.svg))\)")
SHARED = ("task", "data", "threat", "resources", "attacks")  # by the rows of a study
NOT_RUN = "Not run"
OPTIONS = ("cost", "flags", "no-gain")  # of a board
SHOWN_FLAGS = {
    "false-alarms", "guessing", "constant", "idle", "floor", "inexact",
    "saw-attack", "saw-synonyms",
}  # fmt: skip


class Claim(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    study: str
    defender: str
    against: str | None = None
    measure: str = WORST_CASE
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


class Study(Report):
    @cached_property
    def _contrasts(self) -> pd.DataFrame:
        table = self.tables["differences"]
        on = table["on"].mask(table["on"] == "", table["measure"])
        return table.assign(on=on.mask(table["measure"] == GROUP_ACCURACY, on + OF_GROUPS))

    @property
    def baseline(self) -> str:
        return baselines_first(self.run.defender_titles)[0]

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

    def figures(self, attacks: dict[str, str]) -> dict[str, tuple[str, str]]:
        """The column and attack of each main metric and each of these attacks, by its title."""
        main = self.run.task.metrics.of_kind("main")
        clean = {each.title: (key, WORST_CASE) for key, each in main.items()}
        return clean | {title: ("aua", attack) for attack, title in attacks.items()}

    def gain(self, defender: str, column: str, attack: str) -> Difference | None:
        return self.difference(defender, attack if column == "aua" else column)

    def measure_title(self, measure: str) -> str:
        metrics = {key: each.title for key, each in self.run.task.metrics.columns.items()}
        attacks = self.run.distinct_attack_titles()
        return (metrics | {WORST_CASE: [*attacks.values()][-1]} | attacks).get(measure, measure)

    def seeds_text(self, defender: str, against: str | None) -> str:
        counts = (len(self.run.manifest.models_of(n)) for n in (defender, against or self.baseline))
        return " and ".join(dict.fromkeys(map(str, counts)))

    def published_gain(self, defender: str, measure: str, against: str | None) -> float | None:
        run, column = self.run, self.measure_title(measure)
        for table in tables_for(run):
            own, other = (table.figures_of(run, n) for n in (defender, against or self.baseline))
            if column in own and column in other:
                return own[column] - other[column]
        return None

    def cost(self, defender: str) -> str:
        """Training time over the baseline's, for its first seed: the later ones ran elsewhere."""
        first, *_ = self.run.manifest.models_of(self.baseline)
        for model in self.run.manifest.models_of(defender):
            if model.seed == first.seed:
                own, base = (self.run.profile_of(m)["training_seconds"] for m in (model, first))
                return f"{own / base:.1f}"
        return MISSING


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
            self._made[name] = Study(make_boards(placed)[0]) if own else None
        return self._made[name]

    def _runs_of(self, name: str) -> list[RunData]:
        """In the config's order."""
        set_plugin_folders([STUDIES / "cpu"])
        config = parse_config(tomllib.loads((STUDIES / f"cpu/{name}.toml").read_text("utf-8")))
        wanted = json.loads(json.dumps(config.resolved()))
        wanted |= {
            key: _as_stored(wanted[key]) for key in ("task", "data", "defenders") if key in wanted
        }
        return [
            run
            for defender in wanted["defenders"]
            for run in self._runs
            if _given(run.manifest.config["defenders"][0]) == _given(defender | {"against": None})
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
    [row] = run.manifest.defenders
    has_backbone = run.manifest.is_trained(row.name) and not row.continues
    sections = (*SHARED, "model") if has_backbone else SHARED
    return all(_given(run.manifest.config.get(key)) == _given(wanted.get(key)) for key in sections)


def claims_rows(studies: Studies) -> list[dict[str, str]]:
    rows = []
    for claim in msgspec.convert(CLAIMS["claims"], list[Claim]):
        study = studies.get(claim.study)
        found = study and study.difference(claim.defender, claim.measure, claim.against)
        published = None
        if study and found:
            published = study.published_gain(claim.defender, claim.measure, claim.against)
        if found and claim.against_a_guess:
            found = replace(found, flags=found.flags.replace("guessing", ""))
        rows.append(
            {
                "Claim": claim.text,
                "Study": claim.study,
                "Measure": study.measure_title(claim.measure) if study else MISSING,
                "Seeds": study.seeds_text(claim.defender, claim.against) if study else MISSING,
                "Our gain": str(found or MISSING),
                "Published": f"{published:+.1f}" if published else "",
                "Verdict": found.verdict(published) if found else NOT_RUN,
            }
        )
    return rows


def board_rows(studies: Studies, name: str, *extras: str) -> list[dict[str, str]]:
    """Each defender's Aua% by attack. A single attack gets its test against the baseline.

    An extra is "cost", "flags", "no-gain" (which drops that test), or a column of results.csv.
    """
    if not (study := studies.get(name)):
        return []
    attacks = study.run.distinct_attack_titles()
    metrics, results = study.run.task.metrics, study.results
    titles = {key: each.title for key, each in metrics.columns.items()}
    titles |= COST_TITLES | FILTERING_TITLES | {"sample_clean": "Sample right%", "suc": "Suc%"}
    titles |= {key: f"Within {plural(words, 'word')}" for key, words in EDIT_BUDGETS.items()}
    figures = [*metrics.of_kind("main"), *(each for each in extras if each not in OPTIONS)]
    rows = []
    for defender in study.run.defender_titles:
        seeds = results.seeds(defender)
        row = {"Defender": defender, "Seeds": str(len(seeds.rows))}
        row |= {titles[key]: results.text(defender, key) for key in figures}
        row |= {title: results.text(defender, "aua", each) for each, title in attacks.items()}
        if len(attacks) == 1 and "no-gain" not in extras:
            found = study.difference(defender, WORST_CASE)
            row["Gain (95% interval)"] = str(found or "")
            row["Corrected p"] = p_text(found.p_holm) if found else ""
        if "cost" in extras:
            row["Cost"] = study.cost(defender)
        if "flags" in extras:
            row["Flags"] = ", ".join(flag for flag in seeds.flags if flag in SHOWN_FLAGS)
        rows.append(row)
    return rows


def gain_rows(studies: Studies, name: str, defender: str) -> list[dict[str, str]]:
    """A row for each figure, with this defender's gain over the baseline."""
    if not (study := studies.get(name)):
        return []
    run = study.run
    return [
        {"": title}
        | {each: study.results.text(each, column, attack) for each in run.defender_titles}
        | {f"Gain of {defender}": str(study.gain(defender, column, attack))}
        for title, (column, attack) in study.figures(run.distinct_attack_titles()).items()
    ]


def change_rows(studies: Studies, defender: str, *names: str) -> list[dict[str, str]]:
    """A row for each study, from the baseline's figures to this defender's. † is significant."""

    def change(study: Study, column: str, attack: str) -> str:
        means = (study.results.seeds(n, attack).mean(column) for n in (study.baseline, defender))
        text, gain = " to ".join(map("{:.1f}".format, means)), study.gain(defender, column, attack)
        return f"{text} †" if gain and gain.p_holm <= LEVEL else text

    return [
        {"Data": study.run.manifest.data.name}
        | {
            title: change(study, *figure)
            for title, figure in study.figures(study.run.attack_titles).items()
        }
        for study in filter(None, map(studies.get, names))
    ]


def clean_rows(studies: Studies, *names: str) -> list[dict[str, str]]:
    """The baseline's Clean% in each study, and every other defender's difference from it."""
    columns = {}
    for study in filter(None, map(studies.get, names)):
        clean = study.results.table.groupby("defender", sort=False)["clean"].mean()
        column = (clean - clean["baseline"]).map("{:+.1f}".format)
        column["baseline"] = f"{clean['baseline']:.1f}"
        columns[study.run.manifest.data.name] = column
    table = pd.concat(columns, axis=1).fillna(MISSING) if columns else pd.DataFrame()
    return list(table.rename_axis("Defender").reset_index().to_dict("records"))


def set_rows(studies: Studies, name: str, defender: str | None = None) -> list[dict[str, str]]:
    """Each further test set's figures, with this defender's gain over the baseline."""
    if not (study := studies.get(name)):
        return []
    rows = []
    for title, figures in set_figures(study.run, study.tables["test_sets"]).items():
        rows.append({"Test set": title} | figures)
        if defender:
            rows[-1]["Gain (95% interval)"] = str(study.difference(defender, title) or MISSING)
    return rows


def published_rows(studies: Studies, name: str) -> list[dict[str, str]]:
    """The report's table of published figures, with each in brackets after ours."""
    if not (study := studies.get(name)):
        return []
    [(_, columns, rows)] = side_by_side(study.results, study.tables["test_sets"])
    return [
        {"Defender": title} | dict(zip(columns, starmap("{} ({})".format, pairs), strict=True))
        for title, pairs in rows.items()
    ]


def typo_rows(studies: Studies, name: str) -> list[dict[str, str]]:
    if not (study := studies.get(name)):
        return []
    return [
        {"Typo rate": f"{rate:.0%}"} | _by_defender(scored, accuracy_column(study.run.task)[0])
        for rate, scored in study.tables["typos"].groupby("rate")
    ]


def _by_defender(table: pd.DataFrame, column: str) -> dict[str, str]:
    return {name: seeds.text(column) for (name,), seeds in group_seeds(table, "defender").items()}


TABLES: dict[str, Callable[..., list[dict[str, str]]]] = {
    "claims": claims_rows,
    "board": board_rows,
    "gains": gain_rows,
    "changes": change_rows,
    "clean": clean_rows,
    "sets": set_rows,
    "published": published_rows,
    "typos": typo_rows,
}


def filled(page: str, studies: Studies) -> str:
    def block(match: re.Match[str]) -> str:
        kind, *arguments = match[2].split()
        rows = TABLES[kind](studies, *arguments)
        return f"{match[1]}{_markdown(rows) if rows else f'{NOT_RUN}.'}\n{match[3]}"

    return BLOCK.sub(block, page)


def _markdown(rows: list[dict[str, str]]) -> str:
    return markdown_table(list(rows[0]), [list(row.values()) for row in rows])


def draw_plots(page: Path, studies: Studies) -> None:
    for path, name, plot in PLOT.findall(page.read_text("utf-8")):
        if study := studies.get(name):
            with TemporaryDirectory() as folder:
                write_plots(study, Path(folder), "", main_only=plot.startswith("aua_by_attack"))
                (page.parent / path).write_bytes(Path(folder, plot).read_bytes())


if __name__ == "__main__":
    stored = Studies(runs_in(STUDIES / "results"))
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8"), stored), "utf-8")
        draw_plots(path, stored)
