"""The commands that need more than a few lines, beside `run`."""
