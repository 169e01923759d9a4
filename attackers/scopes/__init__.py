"""The three scopes of an attack on a tagger, and how each carries the gold entities along."""
