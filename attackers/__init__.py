"""TextAttack's recipes, run many at a time and judged independently."""

from textsiege.attackers.recipes.base import Attack

__all__ = ["Attack"]
