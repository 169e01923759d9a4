"""TextAttack's recipes and further searches, run many at a time and checked independently."""

from textsiege.attackers.methods.recipes import Attack
from textsiege.attackers.resources.meaning import meaning_kept

__all__ = ["Attack", "meaning_kept"]
