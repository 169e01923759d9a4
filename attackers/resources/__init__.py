"""Word lists and helper models. None of them needs TextAttack."""
