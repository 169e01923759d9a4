"""A task's default attacks, and the edits that they may make."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textsiege.attackers.settings import Settings
from textsiege.core.errors import UsageError, choices
from textsiege.core.task import Task

T = TypeVar("T", bound=Task, covariant=True)


@dataclass(frozen=True)
class TaskAttacks(Generic[T]):
    task: T

    defaults: ClassVar[tuple[dict[str, Any], ...]] = tuple(
        {"kind": kind} for kind in ("textfooler", "textbugger", "bert-attack", "standard")
    )
    scopes: ClassVar[tuple[str, ...]] = ()

    def restrict_to_scope(self, attack: Settings, scope: Any = None) -> Settings:
        return attack

    def check(self, name: str, attack: Settings, scope: str | None = None) -> None:
        kind = self.task.kind
        if scope is not None and scope not in self.scopes:
            fix = choices(scope, self.scopes) if self.scopes else "Leave it out, or set task.kind."
            raise UsageError(
                f'"{name}" has the scope "{scope}", which {kind} lacks. {fix}', "unknown-scope"
            )
        try:
            if attack.search == "gradient" and not self.task.scores_classes:
                raise ValueError("it follows the gradient of one class. Choose another")
            if attack.scope == "spans" and not (self.task.scores_classes and self.task.protect):
                raise ValueError('it needs task.protect. For a tagger, use scope = "entity-swap"')
            self.restrict_to_scope(attack, scope)
        except ValueError as error:
            raise UsageError(
                f'the attack "{name}" cannot serve {kind}: {error}.', "attack-unfit"
            ) from error
