"""The task `detection`."""
