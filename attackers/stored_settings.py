"""Settings to and from the one flat form that content keys and manifests hold.

That form is released, so it keeps the fields that a search has no use for, as `_UNUSED` sets them.
"""

from dataclasses import fields
from typing import Any

from textsiege.core.stored import stored_form

from .settings import (
    CascadeSettings,
    CharmerSettings,
    DisguiseSettings,
    ExhaustiveSettings,
    ExternalSettings,
    GradientSettings,
    GreedySettings,
    LabelOnlySettings,
    NameSwapSettings,
    NullSettings,
    Settings,
    Similarity,
    StagedSettings,
    TransferSettings,
    TyposSettings,
)

_UNUSED = stored_form(GreedySettings("own", "delete"))
_BY_SEARCH: dict[str, type[Settings]] = {
    kind.search: kind
    for kind in (
        GreedySettings, LabelOnlySettings, GradientSettings, CharmerSettings, ExternalSettings,
        TyposSettings, NullSettings, CascadeSettings, TransferSettings, ExhaustiveSettings,
        DisguiseSettings, NameSwapSettings,
    )
}  # fmt: skip


def flat_form(settings: Settings) -> dict[str, Any]:
    flat = _UNUSED | stored_form(settings)
    match settings:
        case GreedySettings():
            return flat
        case CharmerSettings():
            packed = [flat.pop(name) for name in ("steps", "positions", "alphabet")]
            flat |= {"edits": "characters", "charmer": packed}
        case TyposSettings():
            packed = [flat.pop("rates"), flat.pop("seed")]
            flat |= {"edits": "characters", "typos": packed}
        case NullSettings():
            flat["candidates"] = flat.pop("tries")
        case StagedSettings(stages) if stages:
            flat["stages"] = [[name, flat_form(stage)] for name, stage in stages]
    return flat | {"search": settings.search}


def settings_from(flat: dict[str, Any]) -> Settings:
    """Rebuild settings well enough to recheck limits. A plug-in's settings stay plain values."""
    kind = _BY_SEARCH[flat.get("search", GreedySettings.search)]
    values: dict[str, Any] = flat | {
        "similarities": tuple(Similarity(**floor) for floor in flat["similarities"]),
        "stages": tuple((name, settings_from(stage)) for name, stage in flat.get("stages", ())),
        "tricks": tuple(flat.get("tricks", ())),
        "tries": flat["candidates"],
        "operations": tuple(flat.get("operations", ())),
    }
    if "charmer" in flat:
        values |= zip(("steps", "positions", "alphabet"), flat["charmer"], strict=True)
    if "typos" in flat:
        rates, seed = flat["typos"]
        values |= {"rates": tuple(rates), "seed": seed}
    return kind(
        **{field.name: values[field.name] for field in fields(kind) if field.name in values}
    )
