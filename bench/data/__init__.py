"""From a user's files, or the hub, to a run's examples."""
