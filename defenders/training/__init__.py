"""The training loops, and their snapshots."""
