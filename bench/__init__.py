"""What to run, in which order, and where it is kept."""
