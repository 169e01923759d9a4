"""The task `linking`."""
