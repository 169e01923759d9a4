"""The error for a model that cannot be used."""


class ModelError(ValueError):
    """A model that cannot do the job asked of it. `code` names the cause."""

    def __init__(self, message: str, code: str = "unusable-model") -> None:
        super().__init__(message)
        self.code = code
