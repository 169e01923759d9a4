"""What a board shows, in plain sentences, with a few examples and the warnings that matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from statistics import multimode

from textsiege.core.disguises import revealed
from textsiege.core.errors import listed_names, plural
from textsiege.core.records import Record
from textsiege.core.text import one_line
from textsiege.reports.board_report import Report
from textsiege.reports.contrasts import Contrast, baselines_first
from textsiege.reports.edits import word_diff
from textsiege.reports.flags import CONCERNS, NO_MEASURE, RUN_AGAIN, concern_of
from textsiege.reports.notes import error_notes, failure_notes
from textsiege.reports.results import Measure
from textsiege.reports.run_data import WORST_CASE, RunData
from textsiege.reports.significance import LEVEL, Paired

EDITS = {
    "characters": "typos",
    "character-draws": "typos",
    "bugs": "typos and synonyms",
    "disguises": "disguised words",
    "padding": "harmless text around the original",
    "names": "other names",
    "bert-attack": "words that fit the context",
    "bae": "words that fit the context",
    "insertions": "inserted words",
    **dict.fromkeys(("neighbours", "wordnet", "synonyms"), "synonyms"),
}
EXAMPLE_WIDTH = 96
MOST_MARKED_EDITS = 4  # a text with more is shown as it is


@dataclass(frozen=True)
class Verdict:
    report: Report

    @property
    def run(self) -> RunData:
        return self.report.run

    @cached_property
    def reference(self) -> str:
        """The row that is described: the baseline of the best row."""
        names = baselines_first(self.run.defender_titles)
        contrasts = self.report.rankings[self.measure].contrasts
        own = [c.against for c in contrasts if c.is_planned and [c.defender] == self._ranked[:1]]
        peers = [name for name in names if name in self._ranked]
        measured = (n for n in (*own, *peers, *names) if self.report.results.seeds(n).has("aua"))
        return next(measured, names[0])

    @cached_property
    def _ranked(self) -> list[str]:
        """The best first. Under label noise, they are those of the commonest share."""
        ranking = self.report.rankings[self.measure]
        noise = max(multimode(ranking.noise.values()))
        return [n for n, place in ranking.ranks.items() if place and ranking.noise[n] == noise]

    @cached_property
    def sentences(self) -> list[str]:
        if not self.report.results.seeds(self.reference).has("aua"):
            return ["There is no figure under attack yet."]
        if "unreliable" in self.report.results.seeds(self.reference).flags:
            return [f"{_short(self.reference)} raised too many errors for its figures to hold."]
        cost = list(self._cost())
        gains = [*self._best(), *cost, *self._other_gain()]
        return [*self._damage(), *gains, *self._without_attack(bool(cost))]

    def _damage(self) -> Iterator[str]:
        run, results, name = self.run, self.report.results, self.reference
        metrics, worst = run.task.metrics, results.seeds(name)
        condition = "" if "threshold" in run.manifest.defender(name).settings else metrics.condition
        yield (
            f"Under attack, the {metrics.measure.lower()} of {_short(name)}{condition} goes from "
            f"{worst.mean('sample_clean'):.1f}% of the sample to {worst.mean('aua'):.1f}% (95% "
            f"interval {worst.interval('aua')})."
        )
        if worst.has("worst_class_aua"):
            figure = worst.text("worst_class_aua")
            yield f"The classes are unequal, and the weakest keeps {figure}."
        broken = {
            attack: results.seeds(name, attack).mean("suc") for attack in run.worst_case_attacks
        }
        if rates := {attack: share for attack, share in broken.items() if share > 0}:
            attack = run.manifest.attack(max(rates, key=rates.__getitem__))
            edits = EDITS.get(attack.edit_kind_of(None) or "")
            is_said = attack.settings.get("search") in ("typos", "disguise", "disguise-all")
            edits = None if is_said else edits
            title, most = _short(run.attack_titles[attack.name]), " the most," * (len(broken) > 1)
            by = f", by {edits}" if edits else ""
            yield f"{title} breaks{most} {rates[attack.name]:.0f}% of what it had right{by}."
            if (seeds := results.seeds(name, attack.name)).has("meaning_kept"):
                yield f"An estimated {seeds.mean('meaning_kept'):.0f}% of those keep their meaning."

    @cached_property
    def measure(self) -> Measure:
        """The worst case, or the first measure that is not too near 0 to rank by."""
        results = self.report.results
        adaptive = [WORST_CASE, *self.run.worst_case_attacks]
        measures = (each for each in results.measures if each.attack in adaptive)
        return next((each for each in measures if not results.is_at_floor(each)), Measure())

    def _best(self) -> Iterator[str]:
        results, measure = self.report.results, self.measure
        if len(self.run.defender_titles) == 1:
            return
        if not self._ranked:
            yield self._unranked()
            return
        best, *others = self._ranked
        seeds = results.seeds(best, measure.attack)
        is_all = len(results.trusted) == len(self.run.defender_titles)
        named = "The best is" if is_all else "The best of the ranked rows is"
        named = "The best setting on validation data is" if self.run.is_tuning else named
        seen = ", though it was built against such edits" * any("saw-" in f for f in seeds.flags)
        figure = f"{seeds.mean(measure.column):.1f}% {self._where(measure)}"
        if self._is_tied:
            yield f"{_short(best)} and {_short(others[0])} tie, with {figure}."
        else:
            yield f"{named} {_short(best)}, with {figure}{seen}."
        if self._lead:
            other, contrast = self._lead
            change = change_text(contrast.paired, contrast.defender != best)
            yield f"Against {_short(other)} that is {change}, which is {_significance(contrast)}."

    @property
    def _is_tied(self) -> bool:
        seeds = (self.report.results.seeds(name, self.measure.attack) for name in self._ranked[:2])
        means = [each.mean(self.measure.column) for each in seeds]
        return len(means) == 2 and means[0] == means[1]

    @cached_property
    def _lead(self) -> tuple[str, Contrast] | None:
        """The row that the best is compared with, and their test."""
        top = self._ranked[:2]
        if not top or (self._is_tied and self.reference in top):
            return None
        other = top[-1] if top[0] == self.reference else self.reference
        contrasts = self.report.rankings[self.measure].contrasts
        return next(
            ((other, c) for c in contrasts if {c.defender, c.against} == {top[0], other}), None
        )

    def _cost(self) -> Iterator[str]:
        if self._lead and self._lead[1].significant:
            cost = self._clean(self._ranked[0]) - self._clean(self._lead[0])
            if abs(cost) >= 0.05:
                side = "lower" if cost < 0 else "higher"
                yield f"Its {self.run.task.metrics.title} is {abs(cost):.1f} points {side}."

    def _unranked(self) -> str:
        results, titles = self.report.results, self.run.defender_titles
        if results.is_at_floor(self.measure):
            return "No defender can be ranked, since every figure is too near 0."
        if any(attack.is_adaptive for attack in self.run.manifest.attacks):
            return "No defender can be ranked."
        top = max(
            titles,
            key=lambda name: results.seeds(name).has("aua") and results.seeds(name).mean("aua"),
        )
        figure = results.seeds(top).mean("aua")
        return (
            f"{_short(top)} keeps the most, {figure:.1f}%, but only an adaptive attack gives ranks."
        )

    def _other_gain(self) -> Iterator[str]:
        """The largest significant gain under one attack, of a row that is not the best."""
        titles = self.run.attack_titles
        gains = [
            (each.paired.points, each.defender, attack)
            for attack in (titles if len(titles) > 1 else ())
            for each in self.report.rankings[Measure(attack)].contrasts
            if each.is_planned and each.significant and each.paired.points > 0
            if each.defender in self._ranked[1:]
        ]
        if gains:
            points, name, attack = max(gains)
            yield f"{_short(name)} gains {points:.1f} points under {_short(titles[attack])}."

    def _without_attack(self, has_cost: bool) -> Iterator[str]:
        """The largest significant difference on the test split or a further set."""
        table, columns = self.report.tables["differences"], self.run.task.metrics.columns
        rows = [
            row
            for row in table.itertuples()
            if row.measure != "aua" and row.planned and float(row.p_holm) <= LEVEL
            if {"guessing", "control"}.isdisjoint(row.flags.split(";"))
        ]
        row = max(rows, key=lambda row: abs(row.points), default=None)
        if row and not (row.measure == "clean" and self._ranked[:1] == [row.defender] and has_cost):
            title = columns[row.measure].title if row.measure in columns else row.measure
            change = f"{_short(row.defender)}'s {row.points:+.1f} points"
            if row.on:
                yield f'On the test sets, the clearest change is {change} on "{_short(row.on)}".'
            else:
                yield f"With no attack, the largest significant change is {change} of {title}."

    def _clean(self, name: str) -> float:
        return self.report.results.seeds(name).mean("clean")

    def _where(self, measure: Measure) -> str:
        titles = self.run.attack_titles
        under = f"under {_short(titles.get(measure.attack) or next(iter(titles.values())))}"
        if measure.attack == WORST_CASE and len(titles) > 1:
            under = "in the worst case"
        if measure.budget:
            return f"{under} within {plural(measure.budget, 'changed word')}"
        return under

    @cached_property
    def warnings(self) -> list[str]:
        """One for each thing that the reader must do or bear in mind, the gravest first."""
        results, titles = self.report.results, self.run.attack_titles
        found = []
        for concern in (RUN_AGAIN, NO_MEASURE, *CONCERNS[1:]):
            rows = [
                (row, flag)
                for row in results.rows
                for flag in filter(results.flags.__contains__, row["flags"].split(";"))
                if concern_of(flag, results.flags[flag]) is concern
                and (row["attack"] == WORST_CASE or flag != "not-adaptive")
            ]
            if not rows:
                continue
            flags = list(dict.fromkeys(flag for _, flag in rows))
            who = list(dict.fromkeys(_short(row["defender"]) for row, _ in rows))
            attacks = list(
                dict.fromkeys(titles[r["attack"]] for r, _ in rows if r["attack"] in titles)
            )
            is_all = len(who) == len(self.run.defender_titles) > 1
            place = "every row" if is_all else listed_names(who, 3)
            if len(attacks) < len(titles):
                place += f" under {listed_names(attacks, 3) or 'the worst case'}"
            advice = results.flags[flags[0]].meaning if concern is NO_MEASURE else concern.advice
            found.append(f"{place}: {advice} (flag {', '.join(flags)}).")
        is_filter = self.run.task.kind == "classification" and len(self.run.task.classes) == 2
        if is_filter and results.has("worst_class"):
            found.append(
                "If the model flags the rarer class, set task.kind=detection to test that."
            )
        causes = [*islice(failure_notes(self.run), 1), *islice(error_notes(self.run), 1)]
        return list(map(one_line, [*causes, *self.run.manifest.data.caveats, *found]))

    def examples(
        self,
        count: int,
        defender: str | None = None,
        width: int = EXAMPLE_WIDTH,
        attack: str = WORST_CASE,
    ) -> list[tuple[str, str]]:
        """The most convincing successes, each of another attack where possible: (what, text)."""
        run = self.run
        cells = run.cells_in(run.manifest.models_of(defender or self.reference)[0], attack)
        turns = []
        for cell in cells:
            found = (r for r in run.stored_records(cell) if r.adversarial and r.edits)
            ranked = sorted(found, key=convincing_first)[:count]
            turns += [
                (turn, convincing_first(each), cell, each) for turn, each in enumerate(ranked)
            ]
        chosen: dict[str, tuple[str, str]] = {}
        for *_, cell, success in sorted(turns, key=lambda each: each[:2]):
            show = run.task_of(cell).answers.show
            gold, answer = (
                success.names.get(str(a)) or show(a)
                for a in (success.final_label, success.prediction)
            )
            what = (
                f"{_short(run.attack_titles[cell.attack])}, {_short(gold)} read as {_short(answer)}"
            )
            original = getattr(success, run.manifest.data.attack_field)
            text = str(success.adversarial)
            if sum(bool(edit[1]) for edit in success.edits) > MOST_MARKED_EDITS:
                original = text
            chosen.setdefault(success.example, (what, edited_text(original, text, width)))
        return list(chosen.values())[:count]


def _significance(contrast: Contrast) -> str:
    low, high = contrast.paired.interval
    corrected = " after correcting for the other comparisons" * (low * high > 0)
    return "significant" if contrast.significant else f"not significant{corrected}"


def convincing_first(success: Record) -> tuple[float, ...]:
    return (
        len(success.edits) > 1,
        -(success.meaning_kept or 0),
        len(success.edits),
        -(success.similarity or 0),
    )


def change_text(paired: Paired, is_reversed: bool = False) -> str:
    points, (low, high) = paired.points, paired.interval
    if is_reversed:
        points, low, high = 0 - points, 0 - high, 0 - low
    return f"{points:+.1f} points ({low:.1f} to {high:.1f})"


def edited_text(original: str, adversarial: str, width: int = EXAMPLE_WIDTH) -> str:
    """One line around the first edit, with each written as [old -> new]."""
    if original == adversarial:
        return _cut(one_line(revealed(adversarial)), width)
    pieces: list[str] = []
    for kept, old, new in word_diff(original, adversarial):
        if len(old) > width // 3:  # a script with no spaces, whose edit would be cut off
            same = len(commonprefix([old, new]))  # noqa: RUF071
            kept, old, new = kept + old[:same], old[same:], new[same:]
        old, new = (_cut(revealed(each.strip()), width // 3) for each in (old, new))
        if old and new:
            edit = f"[{old} -> {new}]"
        else:
            edit = f"[{'+' if new else '-'} {old}{new}] " if old or new else ""
        pieces += kept, edit
    before, rest = pieces[0], one_line("".join(pieces[1:]))
    room = max(width // 4, width - len(rest))
    start = before if len(before) <= room else "..." + before[3 - room :].partition(" ")[2]
    return _cut(one_line(start + rest), width)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _short(name: str) -> str:
    return _cut(one_line(name), 50)
