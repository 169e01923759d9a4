"""A file for each search, with its config keys. TextAttack is imported only when one runs."""
