"""The error for a model that cannot be used."""


class ModelError(ValueError):
    """A model that cannot do the job asked of it."""
