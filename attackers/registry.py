"""The built-in attacks, by the `kind` that a config gives."""

from textsiege.attackers.recipes.adaptive import Charmer, Disguise, Gradient, LabelOnly, NameSwap
from textsiege.attackers.recipes.base import Recipe
from textsiege.attackers.recipes.exhaustive import Exhaustive
from textsiege.attackers.recipes.greedy import GREEDY_ATTACKS
from textsiege.attackers.recipes.non_adaptive import Null, Transfer, Typos
from textsiege.attackers.recipes.suite import Standard

ATTACKS: dict[str, type[Recipe]] = GREEDY_ATTACKS | {
    "standard": Standard,
    "exhaustive": Exhaustive,
    "charmer": Charmer,
    "disguise": Disguise,
    "label-only": LabelOnly,
    "gradient": Gradient,
    "name-swap": NameSwap,
    "transfer": Transfer,
    "typos": Typos,
    "null": Null,
}
