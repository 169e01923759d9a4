"""TextAttack's recipes and further searches, run many at a time and checked independently."""

from textsiege.attackers.methods.recipes import Attack

__all__ = ["Attack"]
