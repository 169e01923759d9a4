"""The attacks that a config can name, each resolved to plain settings. None imports TextAttack."""
