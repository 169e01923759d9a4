"""The commands other than `run`, and the dry run."""
