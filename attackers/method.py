"""The base class of every built-in attack."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from msgspec import structs

from textsiege.attackers.base import Target
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.edits import EDITS_GIVE_ANOTHER_TEXT, Candidate, changes_between
from textsiege.attackers.queries import Session
from textsiege.attackers.threats import ResourceSet, Threat
from textsiege.core.examples import Answer
from textsiege.core.records import Record
from textsiege.core.task import DERIVED

if TYPE_CHECKING:
    from textsiege.attackers.adapter.resource_sets import Resources

Level = Literal["word", "character"]
DATA_LEXICON = "words and names of the data"  # among the resources' roles
HARMLESS_TEXTS = "harmless texts of the data"

# Of `edit_kinds`:
CHARACTER_EDITS = {"bugs", "characters", "character-draws", "disguises"}
MASKED_LM_EDITS = {"bert-attack", "bae", "insertions"}
WORDNET_EDITS = {"neighbours", "wordnet", "synonyms"}


def resolved(default: Any) -> Any:
    """A field that is no config key: `resolve` or the task fills it in."""
    return field(default=default, metadata=DERIVED)


@dataclass(frozen=True, kw_only=True)
class AttackMethod:
    """An attack, from its config table to its search and the check of what it finds.

    Its plain fields are its config keys. `resolve` gives a copy with the threat model applied,
    which is what runs, and whose fields are the `settings` of a manifest.
    """

    search: ClassVar[str]  # its name in those settings
    title: ClassVar[str]
    config_only: ClassVar[tuple[str, ...]] = ()  # keys that are left out of those settings
    adapts: ClassVar[bool] = True  # to the victim's answers
    needs_scores: ClassVar[bool] = False  # labels alone leave its search blind
    needs_gradients: ClassVar[bool] = False
    enumerates: ClassVar[bool] = False  # when it fails, it has made exactly `most_queries`

    stages = tuple[tuple[str, Any], ...]()  # only a `StagedAttack` has any
    scope: str | None = resolved(None)

    def resolve(self, threat: Threat, resources: ResourceSet) -> Self:
        return self

    def check(self, name: str, targets: Sequence[Target], resources: "Resources") -> None:
        """Raise UsageError, before any training, if it cannot run on this sample."""

    def run(self, target: Target, session: Session) -> Record:
        raise NotImplementedError

    def violation(
        self,
        original: str,
        candidate: Candidate,
        resources: "Resources",
        constraint: EditConstraint | None = None,
    ) -> str | None:
        """The first limit that a claimed success breaks. It needs no state of the search."""
        broken = constraint and constraint.violation(candidate.text)
        return broken or self.edit_violation(original, candidate, resources)

    def edit_violation(
        self, original: str, candidate: Candidate, resources: "Resources"
    ) -> str | None:
        """The same, for the attack's own limits."""
        fits = tuple(candidate.edits) == changes_between(original, candidate.text)
        return None if fits else EDITS_GIVE_ANOTHER_TEXT

    def of_stage(self, stage: str | None) -> "AttackMethod | None":
        """The attack that made a record's text, if it has such a stage."""
        return self

    @property
    def edit_kinds(self) -> set[str]:
        """The kinds of edit that it makes. A plug-in or an external recipe reports none."""
        return set()

    @property
    def edit_level(self) -> Level:
        return "character" if self.edit_kinds & CHARACTER_EDITS else "word"

    @property
    def uses_masked_lm(self) -> bool:
        return bool(self.edit_kinds & MASKED_LM_EDITS)

    @property
    def variants(self) -> list[str]:
        """Its departures from the published attack."""
        return []

    def column_title(self, title: str) -> str:
        shown = [*self.variants, *filter(None, [self.scope])]
        return f"{title} ({', '.join(shown)})" if shown else title

    def query_budget(self, words: int) -> float:
        return float("inf")

    def most_queries(self, target: Target, resources: "Resources") -> float:
        """A bound on the edited texts that it has scored."""
        return 0

    def set_size(self, target: Target, resources: "Resources") -> int | None:
        """The size of the set that its result is exact for, if there is one."""
        return None

    def word_list(self, resources: "Resources") -> Callable[[str], object] | None:
        """Whether it has an edit for a word, if that depends on a list."""
        if "neighbours" in self.edit_kinds and resources.own_neighbours is not None:
            return resources.own_neighbours.get
        if self.edit_kinds & WORDNET_EDITS:
            return lambda word: resources.wordnet().morphy(word) is not None
        return None


@dataclass(frozen=True)
class StagedAttack(AttackMethod):
    """An attack whose texts come from other attacks, each under its own limits."""

    stages: tuple[tuple[str, AttackMethod], ...] = resolved(())  # each with its name

    @property
    def edit_kinds(self) -> set[str]:
        return {kind for _, stage in self.stages for kind in stage.edit_kinds}

    def of_stage(self, stage: str | None) -> AttackMethod | None:
        return dict(self.stages).get(stage or "")


def constraint_for(target: Target, attack: AttackMethod) -> EditConstraint:
    return target.task.attacks.constraint(target, attack.scope)


def as_success(
    failure: Record, candidate: Candidate, prediction: Answer, constraint: EditConstraint
) -> Record:
    """The success, as yet without its `similarity` and `score`."""
    return structs.replace(
        failure,
        outcome="success",
        prediction=prediction,
        adversarial=candidate.text,
        edits=candidate.edits,
        adversarial_label=constraint.gold(candidate.text),
        adversarial_spans=constraint.spans(candidate.text),
    )


def used_resources(attack: AttackMethod, roles: Iterable[str]) -> list[str]:
    """Those of a run's resources that can affect this attack."""
    reads_data = attack.scope is not None or "names" in attack.edit_kinds
    is_used = {"masked_lm": attack.uses_masked_lm, DATA_LEXICON: reads_data}
    is_used[HARMLESS_TEXTS] = "padding" in attack.edit_kinds
    return sorted(role for role in roles if is_used.get(role, True))
