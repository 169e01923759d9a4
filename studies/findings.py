"""Fill the tables of docs/findings.md and README.md from studies/results.

A page asks for one with `<!-- table: KIND ARGUMENT... -->`, and ends it with `<!-- end -->`.
"""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import pandas as pd

from textsiege.bench.config.schema import parse_config
from textsiege.bench.store.results import runs_in
from textsiege.reports.boards import make_boards
from textsiege.reports.grids import MISSING, Grid, figure
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.sections.further_sets import set_accuracies
from textsiege.reports.stats.contrasts import contrasts
from textsiege.reports.stats.metrics import flags_of, results_table, seeds_of
from textsiege.reports.stats.paired import LEVEL, p_text
from textsiege.reports.tables.markdown import markdown_table

STUDIES = Path(__file__).parent
PAGES = [STUDIES.parent / "README.md", STUDIES.parent / "docs/findings.md"]
BLOCK = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)", re.S)
SHARED = ("data", "model", "threat", "resources", "attacks")  # by the rows of a study
NOT_RUN = "Not run"
SHOWN_FLAGS = {"guessing", "constant", "idle", "floor", "inexact", "saw-attack", "saw-synonyms"}


class Claim(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    study: str
    defender: str
    against: str = "baseline"
    measure: str = WORST_CASE
    published: float | None = None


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
        if self.p_holm <= LEVEL:
            return "Holds" if self.points > 0 else "Does not hold"
        if self.high < 0:
            return "Does not hold"
        return "Less than published" if published and self.high < published else "Cannot tell"


@dataclass(frozen=True)
class Study:
    run: RunData

    @cached_property
    def results(self) -> pd.DataFrame:
        return results_table(self.run)

    @cached_property
    def _contrasts(self) -> pd.DataFrame:
        table = contrasts(self.run, self.results)
        return table.assign(on=table["on"].replace("", "clean"))

    def difference(self, defender: str, against: str, measure: str) -> Difference | None:
        for row in self._contrasts[self._contrasts["on"] == measure].itertuples():
            if (row.defender, row.against) == (defender, against):
                return Difference(row.points, row.low, row.high, float(row.p_holm), row.flags)
        return None

    def figure(self, defender: str, column: str, attack: str = WORST_CASE) -> str:
        return figure(seeds_of(self.results, defender, attack), column)

    def seconds(self, defender: str) -> float:
        """To train its first seed, which shares a machine with the other defenders' first."""
        model = self.run.manifest.models_of(defender)[0]
        return float(self.run.profiles[model.predictions]["training_seconds"])


Studies = dict[str, Study]  # by their configs' names


def studies_of(runs: list[RunData]) -> Studies:
    """Each config's own rows, in its order. Others' rows on the same board are left out."""
    studies = {}
    for path in (STUDIES / "cpu").glob("*.toml"):
        config = parse_config(tomllib.loads(path.read_text("utf-8"))).resolved()
        wanted = json.loads(json.dumps(config))
        own = [
            replace(run, place=wanted["defenders"].index(run.manifest.config["defenders"][0]))
            for run in runs
            if run.manifest.config["defenders"][0] in wanted["defenders"]
            and all(run.manifest.config[key] == wanted[key] for key in SHARED)
        ]
        if own:
            [board] = make_boards(own)
            studies[path.stem] = Study(board.merged)
    return studies


def claims_rows(studies: Studies) -> list[dict[str, str]]:
    listed = tomllib.loads((STUDIES / "claims.toml").read_text("utf-8"))["claims"]
    rows = []
    for claim in msgspec.convert(listed, list[Claim]):
        study = studies.get(claim.study)
        found = study and study.difference(claim.defender, claim.against, claim.measure)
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
    """Each defender's Aua% by attack. A single attack gets its test against the baseline."""
    if not (study := studies.get(name)):
        return []
    attacks = study.run.attack_titles
    rows = []
    for defender in study.run.defender_titles:
        seeds = seeds_of(study.results, defender, WORST_CASE)
        row = {"Defender": defender, "Seeds": str(len(seeds))}
        row["Clean%"] = study.figure(defender, "clean")
        row |= {title: study.figure(defender, "aua", each) for each, title in attacks.items()}
        if len(attacks) == 1:
            found = study.difference(defender, "baseline", WORST_CASE)
            row["Gain (95% interval)"] = str(found or "")
            row["Corrected p"] = p_text(found.p_holm) if found else ""
        else:
            row["Worst case"] = study.figure(defender, "aua")
        if "cost" in extras:
            row["Cost"] = f"{study.seconds(defender) / study.seconds('baseline'):.1f}"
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


def set_rows(studies: Studies, name: str, defender: str) -> list[dict[str, str]]:
    """One defender's gain over the baseline on each further test set."""
    if not (study := studies.get(name)):
        return []
    accuracies = set_accuracies(study.run)
    return [
        {"Test set": test_set}
        | {each: figure(seeds, "accuracy") for each, seeds in rows.groupby("defender", sort=False)}
        | {"Gain (95% interval)": str(study.difference(defender, "baseline", test_set) or MISSING)}
        for test_set, rows in accuracies.groupby("test_set", sort=False)
    ]


TABLES: dict[str, Callable[..., list[dict[str, str]]]] = {
    "claims": claims_rows,
    "board": board_rows,
    "clean": clean_rows,
    "sets": set_rows,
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
    stored = studies_of(runs_in(STUDIES / "results"))
    for path in PAGES:
        path.write_text(filled(path.read_text("utf-8"), stored), "utf-8")
