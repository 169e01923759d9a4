"""The task `tagging`."""
