"""The task `discovery`."""
