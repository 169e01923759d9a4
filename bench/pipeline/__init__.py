"""A run from start to end: train, test, attack and transfer."""
