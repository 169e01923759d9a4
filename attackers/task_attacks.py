"""What a task decides about its attacks: the defaults, the scopes, and the allowed edits."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from textsiege.attackers.base import Score, Target
from textsiege.attackers.constraint import EditConstraint
from textsiege.attackers.method import AttackMethod
from textsiege.core.errors import UsageError, choices
from textsiege.core.examples import Answer
from textsiege.core.task import Task

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskAttacks(Generic[T]):
    """By default, an attack may edit all but the protected spans, and follows the task's margin."""

    task: T

    # The tables of `[[attacks]]` where none is named. The papers' three follow a victim's scores,
    # and the suite sees through scores that mislead.
    defaults: ClassVar[tuple[dict[str, Any], ...]] = tuple(
        {"kind": kind} for kind in ("textfooler", "textbugger", "bert-attack", "standard")
    )
    scopes: ClassVar[tuple[str, ...]] = ()  # what an attack's `scope` may be in a config

    @property
    def marked_spans(self) -> int:
        """How many of an example's spans the victim is shown."""
        return len(self.task.protect or ()) if self.task.mark else 0

    @property
    def data_key(self) -> str | None:
        """The hash of what the attacks take from the data, such as names to swap in."""
        return self.task.lexicon.key if self.task.lexicon else None

    @property
    def harmless(self) -> tuple[str, ...]:
        """Texts outside the test split that a detector should let through."""
        return ()

    def names_in(self, target: Target) -> list[str]:
        """The words whose synonyms would make its answer wrong."""
        return []

    def restrict_to_scope(self, attack: AttackMethod, scope: str | None = None) -> AttackMethod:
        """A resolved attack as it runs on this task. Raises ValueError if it cannot."""
        return attack

    def constraint(self, target: Target, scope: str | None) -> EditConstraint:
        """What an attack with this scope may edit in the target."""
        return EditConstraint(target)

    def incompatibility(self, attack: AttackMethod) -> str | None:
        """Why a resolved attack cannot serve this task in any scope."""
        if attack.needs_gradients:
            return "it follows the gradient of one class. Choose another"
        if "padding" in attack.edit_kinds:
            return 'added text may change the right answer, unless task.kind = "detection"'
        if "names" in attack.edit_kinds:
            return 'it needs task.protect. For a tagger, use scope = "entity-swap"'
        return None

    def class_scores(
        self, logits: np.ndarray, label: Answer, score: Score
    ) -> tuple[np.ndarray, list[float]] | None:
        """If each text has a row of logits: the rows that TextAttack is shown, and each `score`."""
        return None

    def check(self, name: str, attack: AttackMethod, scope: str | None = None) -> None:
        """Refuse a config's attack, unless it suits the task."""
        kind = self.task.kind
        if scope is not None and scope not in self.scopes:
            fix = choices(scope, self.scopes) if self.scopes else "Leave it out, or set task.kind."
            raise UsageError(
                f'"{name}" has the scope "{scope}", which {kind} lacks. {fix}', "unknown-scope"
            )
        try:
            if reason := self.incompatibility(attack):
                raise ValueError(reason)
            self.restrict_to_scope(attack, scope)
        except ValueError as error:
            raise UsageError(
                f'the attack "{name}" cannot serve {kind}: {error}.', "attack-unfit"
            ) from error
