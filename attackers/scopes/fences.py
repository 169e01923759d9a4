"""The fence of an attack on an example."""

from textsiege.attackers.base import Target
from textsiege.attackers.fence import Fence
from textsiege.attackers.scopes.entities import Context, EntitySwap, EntityTypo
from textsiege.attackers.scopes.linking import Acronym, Mention
from textsiege.attackers.scopes.protected import Protected
from textsiege.attackers.scopes.span_swap import SpanSwap
from textsiege.attackers.settings import AnyScope, Settings

FENCES: dict[AnyScope | None, type[Fence]] = {
    None: Fence,
    "context": Context,
    "entity-typo": EntityTypo,
    "entity-swap": EntitySwap,
    "spans": SpanSwap,
    "mention": Mention,
    "acronym": Acronym,
}


def fence_for(target: Target, settings: Settings) -> Fence:
    fence = FENCES[settings.scope](target)
    return Protected(fence) if target.spans and settings.scope != "spans" else fence
