"""The built-in attacks by the `kind` that a config gives, and to and from their stored settings."""

from dataclasses import fields
from typing import Any

from textsiege.attackers.method import AttackMethod
from textsiege.attackers.methods.charmer import Charmer
from textsiege.attackers.methods.disguise import Disguise
from textsiege.attackers.methods.exhaustive import Exhaustive
from textsiege.attackers.methods.gradient import Gradient
from textsiege.attackers.methods.label_only import LabelOnly
from textsiege.attackers.methods.name_swap import NameSwap
from textsiege.attackers.methods.non_adaptive import Null, Transfer, Typos
from textsiege.attackers.methods.recipes import GREEDY_ATTACKS, External
from textsiege.attackers.methods.suite import Standard
from textsiege.attackers.methods.whole_text import DisguiseAll, Padding
from textsiege.attackers.threats import Similarity
from textsiege.core.hashing import as_table

ATTACKS: dict[str, type[AttackMethod]] = {
    **GREEDY_ATTACKS,
    "standard": Standard,
    "exhaustive": Exhaustive,
    "charmer": Charmer,
    "disguise": Disguise,
    "disguise-all": DisguiseAll,
    "padding": Padding,
    "label-only": LabelOnly,
    "gradient": Gradient,
    "name-swap": NameSwap,
    "transfer": Transfer,
    "typos": Typos,
    "null": Null,
}


def settings_table(attack: AttackMethod) -> dict[str, Any]:
    """A resolved attack as manifests store it. Boards compare these tables."""
    values = as_table(attack)
    table = {"search": attack.search} | {key: values[key] for key in _stored_keys(type(attack))}
    if attack.stages:
        table["stages"] = [[name, settings_table(stage)] for name, stage in attack.stages]
    return table


def attack_from_settings(table: dict[str, Any]) -> AttackMethod:
    """Rebuild an attack well enough to recheck its limits. A plug-in stays a table of values."""
    by_search = {
        vars(base)["search"]: base
        for kind in (*ATTACKS.values(), External)
        for base in kind.__mro__
        if "search" in vars(base)
    }
    kind = by_search[table["search"]]
    values: dict[str, Any] = {
        key: tuple(item) if isinstance(item, list) else item for key, item in table.items()
    }
    values["similarities"] = tuple(Similarity(**floor) for floor in table.get("similarities", ()))
    values["stages"] = tuple(
        (name, attack_from_settings(stage)) for name, stage in table.get("stages", ())
    )
    return kind(**{key: values[key] for key in _stored_keys(kind)})


def _stored_keys(kind: type[AttackMethod]) -> list[str]:
    return [field.name for field in fields(kind) if field.name not in kind.config_only]
