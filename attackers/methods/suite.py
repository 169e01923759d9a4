"""The standard suite: at each level, attacks run in turn until one succeeds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

from msgspec import structs

from textsiege.attackers.base import Target
from textsiege.attackers.method import AttackMethod, StagedAttack
from textsiege.attackers.methods.charmer import Charmer
from textsiege.attackers.methods.label_only import LabelOnly
from textsiege.attackers.methods.recipes import DeepWordBug, TextFooler
from textsiege.attackers.queries import Session
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.core.records import Record, Stage

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

# A version never changes once released. docs/standard-suite.md says how the stages were chosen.
SUITES: dict[int, dict[str, AttackMethod]] = {
    1: {
        "deepwordbug-margin": DeepWordBug(score="margin"),
        "charmer": Charmer(),
        "label-only-character": LabelOnly("character"),
        "textfooler-margin": TextFooler(score="margin"),
        "label-only-word": LabelOnly("word"),
    }
}
_WORST_FIRST = ("success", "error", "failed")
_KEPT_OF_A_STAGE = [
    key for key in Stage.__struct_fields__ if key not in ("stage", "level", "search")
]


@dataclass(frozen=True, kw_only=True)
class Standard(StagedAttack):
    """A cascade of word and character attacks that scaled, noisy or hidden scores do not stop."""

    search = "cascade"
    config_only = ("version",)

    version: Literal[1] = 1

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"Standard v{self.version}"

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        stages = SUITES[self.version].items()
        return replace(
            self, stages=tuple((name, stage.resolve(threat, resources)) for name, stage in stages)
        )

    def most_queries(self, target: Target, resources: "Resources") -> float:
        return sum(stage.most_queries(target, resources) for _, stage in self.stages)

    def run(self, target: Target, session: Session) -> Record:
        """Both levels run, so that each has a figure of its own."""
        ran: dict[str, Record] = {}
        broken_levels = set[str]()
        for name, stage in self.stages:
            if stage.edit_level not in broken_levels:
                result = ran[name] = stage.run(target, session)
                if result.outcome == "skipped":
                    return result
                if result.outcome == "success":
                    broken_levels.add(stage.edit_level)
        return self._combine(ran)

    def _combine(self, ran: dict[str, Record]) -> Record:
        """One result for all the stages, which shows the first success if there is one."""
        results = list(ran.values())
        worst_name = min(ran, key=lambda name: _WORST_FIRST.index(ran[name].outcome))
        worst = ran[worst_name]
        stages = dict(self.stages)
        trail = tuple(
            Stage(
                name,
                stages[name].edit_level,
                stages[name].search,
                **{key: getattr(result, key) for key in _KEPT_OF_A_STAGE},
            )
            for name, result in ran.items()
        )
        queries_to_success = worst.queries_to_success
        if queries_to_success:
            earlier = results[: list(ran).index(worst_name)]
            queries_to_success += sum(result.queries for result in earlier)
        all_failed = worst.outcome == "failed"
        return structs.replace(
            worst,
            queries=sum(result.queries for result in results),
            queries_to_success=queries_to_success,
            candidates=sum(result.candidates or 0 for result in results),
            no_candidates=all(result.no_candidates for result in results),
            budget_exhausted=False,  # a failed suite has always spent some stage's budget
            unconfirmed=all_failed and any(result.unconfirmed for result in results),
            stage=None if all_failed else worst_name,
            stages=trail,
        )
