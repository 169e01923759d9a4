"""A `VictimSpec` for each kind of model under test."""
