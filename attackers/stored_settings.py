"""An attack's settings to and from the table that a manifest holds."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from textsiege.attackers.settings import (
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
from textsiege.core.hashing import as_table

OF_THE_DATA = "words and names of the data"  # among the resources' roles

_BY_SEARCH: dict[str, type[Settings]] = {
    kind.search: kind
    for kind in (
        GreedySettings, LabelOnlySettings, GradientSettings, CharmerSettings, ExternalSettings,
        TyposSettings, NullSettings, CascadeSettings, TransferSettings, ExhaustiveSettings,
        DisguiseSettings, NameSwapSettings,
    )
}  # fmt: skip


def settings_table(settings: Settings) -> dict[str, Any]:
    table = {"search": settings.search} | as_table(settings)
    if isinstance(settings, StagedSettings):
        table["stages"] = [[name, settings_table(stage)] for name, stage in settings.stages]
    return table


def used_resources(settings: Settings, roles: Iterable[str]) -> list[str]:
    """Those of a run's resources that can bear on this attack."""
    reads_data = settings.scope is not None or "names" in settings.edit_kinds
    is_used = {"masked_lm": settings.uses_masked_lm, OF_THE_DATA: reads_data}
    return sorted(role for role in roles if is_used.get(role, True))


def settings_from(table: dict[str, Any]) -> Settings:
    """Rebuild settings well enough to recheck limits. A plug-in's settings stay plain values."""
    kind = _BY_SEARCH[table["search"]]
    values: dict[str, Any] = {
        key: tuple(item) if isinstance(item, list) else item for key, item in table.items()
    }
    values["similarities"] = tuple(Similarity(**floor) for floor in table.get("similarities", ()))
    values["stages"] = tuple((name, settings_from(each)) for name, each in table.get("stages", ()))
    return kind(**{field.name: values[field.name] for field in fields(kind)})
