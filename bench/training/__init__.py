"""The jobs that fill `models/`, and a builder for each kind of artifact."""
