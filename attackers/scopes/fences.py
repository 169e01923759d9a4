"""The fence of an attack on an example."""

from textsiege.attackers.base import Target
from textsiege.attackers.fence import Fence
from textsiege.attackers.settings import AnyScope, Settings

from .entities import Context, EntitySwap, EntityTypo
from .linking import Acronym, Mention
from .protected import Protected
from .span_swap import SpanSwap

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
