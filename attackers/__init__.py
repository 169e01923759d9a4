"""TextAttack's recipes, run many at a time and judged independently."""

from .recipes import Attack

__all__ = ["Attack"]
