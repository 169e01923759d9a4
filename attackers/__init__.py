"""TextAttack's recipes, run many at a time and judged independently."""
